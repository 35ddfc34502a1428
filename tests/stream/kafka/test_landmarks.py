"""Logs whose offsets no longer mean what they did."""

import shutil
import threading
from types import SimpleNamespace

import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import NewTopic

from tapshift.store.offsets import read_checkpoints
from tapshift.stream.kafka import mirrors, session
from tapshift.stream.kafka.consumer import Extent
from tests.support.needs import eventually
from tests.support.topics import producer, send, taps

pytestmark = pytest.mark.xdist_group("kafka")

MINUTE = 60_000


def send_minutes(broker, topic, minutes):
    """Ten taps a minute in each of two partitions, stamped as a mirror would keep them."""
    sender = producer(broker)
    for number in range(minutes.start * 20, minutes.stop * 20):
        (payload,) = taps(1, stop=f"S{number}")
        stamp = 1_762_934_400_000 + number // 20 * MINUTE
        sender.produce(topic, payload, partition=number % 2, timestamp=stamp)
    assert sender.flush(60) == 0


def read_once(read, *topics, **more):
    reading = read(*topics, **more)
    reading.catch_up()
    reading.source.stop()
    return reading


@pytest.fixture
def mirror(broker, topic, read):
    """An empty topic, to mirror one whose first three minutes were read, and then two more."""
    reading = read(topic)
    for minutes in (range(3), range(3, 5)):
        send_minutes(broker, topic, minutes)
        reading.catch_up()
    reading.source.stop()
    return broker.create_topic(3)


@pytest.mark.parametrize(
    ("client", "renamed"), [("kafka-python", False), ("confluent-kafka", True)]
)
def test_a_mirror_is_read_from_where_its_original_was_left(broker, topic, read, renamed):
    send_minutes(broker, topic, range(5))
    read_once(read, topic)
    broker.delete_topic(topic)
    mirror = broker.create_topic(3, f"primary.{topic}" if renamed else topic)
    send_minutes(broker, mirror, range(2, 8))  # Its offsets differ, as it began later.
    reading = read_once(read, mirror)
    assert (reading.tally.counted, reading.gaps) == (160, [])


def test_a_mirror_that_lacks_the_last_messages_is_known_by_earlier_ones(broker, mirror, read):
    send_minutes(broker, mirror, range(4))
    send_minutes(broker, mirror, range(5, 6))
    assert read_once(read, mirror).tally.counted == 120


@pytest.mark.parametrize(("client", "copied"), [("kafka-python", 0), ("confluent-kafka", 3)])
def test_a_mirror_that_is_still_copying_counts_nothing_twice(
    broker, mirror, read, monkeypatch, copied
):
    send_minutes(broker, mirror, range(copied))
    reading = read(mirror)
    reading.catch_up()

    def copy_on(_):
        send_minutes(broker, mirror, range(2, 3))
        grown.set()

    if not copied:  # So far behind that only its growth tells.
        grown = threading.Event()
        monkeypatch.setattr(mirrors, "time", SimpleNamespace(sleep=copy_on))
        send_minutes(broker, mirror, range(2))
        assert grown.wait(60)
    for minutes, counted in ((range(3, 4), 100), (range(4, 6), 120)):
        send_minutes(broker, mirror, minutes)
        assert reading.catch_up().counted == counted


@pytest.mark.parametrize("client", ["confluent-kafka"])
def test_each_of_two_mirrors_is_matched_with_its_own_original(broker, topic, read):
    minutes = {topic: range(2), broker.create_topic(3): range(2, 4)}
    for name, own in minutes.items():
        send_minutes(broker, name, own)
    read_once(read, *minutes)
    copies = [broker.create_topic(3) for _ in minutes]
    for name, own in zip(copies, minutes.values(), strict=True):
        send_minutes(broker, name, range(own.start, own.stop + 1))
    assert read_once(read, *copies).tally.counted == 120


@pytest.mark.parametrize("client", ["confluent-kafka"])
def test_going_back_to_the_original_skips_what_was_read_in_its_mirror(broker, topic, read):
    send_minutes(broker, topic, range(2))
    read_once(read, topic)
    send_minutes(broker, mirror := broker.create_topic(3), range(1, 4))
    read_once(read, mirror)
    send_minutes(broker, topic, range(2, 5))
    assert read_once(read, topic).tally.counted == 100


@pytest.mark.parametrize("client", ["confluent-kafka"])
def test_another_topic_of_older_taps_is_no_mirror(broker, topic, read, monkeypatch):
    monkeypatch.setattr(mirrors, "_STILL_SECONDS", 0)
    send_minutes(broker, topic, range(5, 6))
    read_once(read, topic)
    reading = read(archive := broker.create_topic(3))
    reading.catch_up()
    send_minutes(broker, archive, range(2))
    assert reading.catch_up().counted == 60


def test_a_leader_that_reports_too_short_a_log_causes_no_recount(broker, topic, read, monkeypatch):
    send(broker, topic, taps(100))
    read_once(read, topic)
    survey, stale = session.Session._survey, [40]

    def behind_once(self):
        now, extents = survey(self)
        end = stale.pop() if stale else 1000
        return now, {key: Extent(e.topic_id, 0, min(e.end, end)) for key, e in extents.items()}

    monkeypatch.setattr(session.Session, "_survey", behind_once)
    send(broker, topic, taps(5))
    reading = read(topic)
    eventually(lambda: reading.checkpoints[0].next_offset == 105)
    assert (reading.tally.counted, reading.gaps) == (105, [])


@pytest.mark.parametrize("client", ["kafka-python"])
@pytest.mark.slow
def test_a_log_that_lost_its_tail_and_grew_again_is_read_from_the_fork(broker, read, workspace):
    topics = {name: broker.create_topic() for name in ("kafka-python", "confluent-kafka")}
    for client, topic in topics.items():
        send(broker, topic, taps(30))
        shutil.copytree(broker.folder / "log" / f"{topic}-0", broker.folder / topic)
        send(broker, topic, [*taps(19), b"?"])
        read_once(read, topic, kafka_client=client)
    broker.kill()  # As in a power cut, before the last twenty were on disk.
    for topic in topics.values():
        shutil.copytree(
            broker.folder / topic, broker.folder / "log" / f"{topic}-0", dirs_exist_ok=True
        )
    broker.start()
    for client, topic in topics.items():
        send(broker, topic, taps(25))
        reading = read_once(read, topic, kafka_client=client)
    assert (reading.tally.counted, reading.rejects) == (2 * (49 + 25), [])
    assert reading.gaps == [("truncated", 50, 30, 0)] * 2
    with workspace.database.read() as reader:
        assert [point.next_offset for point in read_checkpoints(reader)] == [55, 55]


def test_a_compacted_topic_is_named_and_what_it_lost_is_a_gap(broker, topic, read, caplog):
    name = f"{topic}-compacted"
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    broker.admin.create_topics([NewTopic(name, 1, config=config)])[name].result()
    sender = producer(broker)
    for number, payload in enumerate(taps(300)):
        sender.produce(name, payload, f"card-{number % 60}", timestamp=MINUTE)
    sender.flush()
    sender.produce(name, None, "withdrawn")  # Begins a segment, so that the first can be cleaned.
    sender.flush()

    def first_offset():
        with Consumer({"bootstrap.servers": broker.bootstrap, "group.id": name}) as consumer:
            consumer.assign([TopicPartition(name, 0, 0)])
            return consumer.poll(30).offset()

    eventually(lambda: first_offset() == 240)
    reading = read_once(read, name)
    assert (reading.tally.counted, reading.tally.ignored, reading.rejects) == (60, 1, [])
    assert sum(missed for *_, missed in reading.gaps) == 240
    assert f"{name} is compacted, which is unsafe" in caplog.text
