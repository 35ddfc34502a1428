from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

from tapshift.errors import StoreError
from tapshift.store.lateness import read_lateness
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database
from tapshift.stream.ingest import messages
from tapshift.stream.kafka import session
from tapshift.stream.kafka.producer import produce
from tests.support.needs import eventually
from tests.support.topics import producer, send, taps

pytestmark = pytest.mark.xdist_group("kafka")


def test_a_bad_message_is_rejected_at_its_position_and_its_neighbours_count(broker, topic, read):
    (good,) = taps(1)
    bad = [good[:-5], b"", None, good.replace(b"A", b"\xff"), good + good]
    send(broker, topic, [payload for spoilt in bad for payload in (good, spoilt)] + [good])
    reading = read(topic)
    assert (reading.catch_up().counted, reading.tally.ignored) == (6, 1)
    assert reading.rejects == [
        (1, messages.NOT_JSON),
        (3, messages.EMPTY),
        (7, messages.NOT_UTF8),
        (9, messages.NOT_JSON),
    ]


def test_every_codec_and_every_topic_is_read(broker, topic, read):
    other = broker.create_topic()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        sender = producer(broker, **{"compression.type": codec, "linger.ms": 100})
        send(broker, topic, taps(300), partitions=3, using=sender)
    produce(broker.bootstrap, other, taps(7))
    reading = read(topic, other)
    assert reading.catch_up().counted == 1207
    offsets = sorted(checkpoint.next_offset for checkpoint in reading.checkpoints)
    assert offsets == [7, 400, 400, 400]


def test_either_client_resumes_where_the_database_stands(broker, topic, read, client):
    send(broker, topic, taps(30), partitions=3)
    first = read(topic, kafka_group=topic)
    first.catch_up()
    committed = ConsumerGroupTopicPartitions(topic, [TopicPartition(topic, 0)])

    def broker_offset():
        answer = broker.admin.list_consumer_group_offsets([committed])[topic].result()
        return answer.topic_partitions[0].offset

    eventually(lambda: broker_offset() == 10)
    first.source.stop()
    rewound = ConsumerGroupTopicPartitions(topic, [TopicPartition(topic, 0, 0)])
    broker.admin.alter_consumer_group_offsets([rewound])[topic].result()
    send(broker, topic, taps(5))
    (other,) = {"kafka-python", "confluent-kafka"} - {client}
    second = read(topic, kafka_group=topic, kafka_client=other)
    assert second.catch_up().counted == 35
    assert second.gaps == []


def test_expired_offsets_are_skipped_logged_and_counted(broker, topic, read, caplog):
    send(broker, topic, taps(100))
    first = read(topic)
    first.catch_up()
    first.source.stop()
    send(broker, topic, taps(100))
    for deleted in broker.admin.delete_records([TopicPartition(topic, 0, 150)]).values():
        deleted.result()
    second = read(topic)
    assert second.catch_up().counted == 150
    assert second.gaps == [("expired", 100, 150, 50)]
    assert "resumes at 150" in caplog.text


@pytest.mark.parametrize(("running", "new_length"), [(False, 5), (False, 25), (True, 25)])
def test_a_recreated_topic_is_read_from_its_start(broker, topic, read, caplog, running, new_length):
    send(broker, topic, [*taps(9), b"?"])
    reading = read(topic)
    reading.catch_up()
    if not running:
        reading.source.stop()
    broker.delete_topic(topic)
    broker.create_topic(name=topic)
    send(broker, topic, taps(new_length))
    reading = reading if running else read(topic)
    assert reading.catch_up().counted == 9 + new_length
    assert reading.gaps == [("recreated", 10, 0, 0)]
    assert reading.rejects == []
    assert "recreated" in caplog.text


def test_only_committed_transactions_count_and_an_open_one_holds_time_back(
    broker, topic, read, monkeypatch, caplog
):
    sender = producer(broker, **{"transactional.id": topic})
    sender.init_transactions()
    for count, end in ((3, sender.commit_transaction), (40, sender.abort_transaction)):
        sender.begin_transaction()
        send(broker, topic, taps(count), using=sender)
        end()
    reading = read(topic)
    assert reading.catch_up().counted == 3
    sender.begin_transaction()
    send(broker, topic, taps(500), using=sender)
    sent = datetime.now(UTC)
    eventually(lambda: reading.checkpoints[0].checked_at > sent)
    with monkeypatch.context() as patch:
        patch.setattr(session, "_STALL_SECONDS", 0)
        eventually(lambda: "left open" in caplog.text)
    assert reading.caught_up_at < sent
    sender.commit_transaction()
    assert reading.catch_up().counted == 503
    assert [checkpoint.lag for checkpoint in reading.checkpoints] == [0, 0, 0]


def test_others_in_the_same_group_take_no_partition_away(broker, topic, read, workspace):
    with open_database(None) as another:
        with another.write() as transaction:
            remember_network(transaction, workspace.settings)
        first = read(topic, kafka_group=topic)
        second = read(topic, kafka_group=topic, database=another)
        send(broker, topic, taps(30), partitions=3)
        with Consumer({"bootstrap.servers": broker.bootstrap, "group.id": topic}) as member:
            member.subscribe([topic])
            eventually(lambda: (member.poll(0.1), member.assignment())[1])
            send(broker, topic, taps(30), partitions=3)
            assert first.catch_up().counted == second.catch_up().counted == 60
        second.source.stop()


def test_topics_and_partitions_that_appear_later_are_read(broker, topic, read):
    late = f"{topic}-late"
    send(broker, topic, taps(100))
    reading = read(topic, late, kafka_start="latest")
    eventually(lambda: reading.source.problem == f"Kafka has no topic named {late}")
    broker.create_topic(name=late)
    eventually(lambda: reading.source.problem is None)
    broker.admin.create_partitions([NewPartitions(topic, 5)])[topic].result()
    eventually(lambda: broker.partitions(topic) == 5)
    send(broker, topic, taps(10), partitions=5)
    send(broker, late, taps(1))
    eventually(lambda: len(reading.checkpoints) == 6)
    assert reading.catch_up().counted == 11


def test_nothing_is_skipped_while_the_store_cannot_be_written(broker, topic, read, monkeypatch):
    def full_disk(*_, **__):
        raise StoreError("no space left on device")

    send(broker, topic, taps(20), partitions=3)
    with monkeypatch.context() as patch:
        patch.setattr(session, "write_checkpoints", full_disk)
        reading = read(topic)
        eventually(lambda: "no space left" in reading.source.problem)
        assert reading.tally.received == 0
    assert reading.catch_up().counted == 20
    eventually(lambda: reading.source.problem is None)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_consumer_thread_is_a_problem(topic, read, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(session, "gather", die)
    reading = read(topic)
    assert eventually(lambda: reading.source.problem == "the Kafka consumer has stopped")


def test_our_own_backlog_is_not_taken_for_late_taps(broker, topic, read, workspace):
    then = datetime.now(UTC) - timedelta(hours=3)
    sender = producer(broker)
    sent = int(then.timestamp() * 1000) + 15_000
    sender.produce(topic, taps(1, time=then.isoformat())[0], timestamp=sent)
    sender.flush()
    read(topic).catch_up()
    with workspace.database.read() as reader:
        assert read_lateness(reader, then)["seconds"].to_list() == [20]


@pytest.mark.parametrize("client", ["kafka-python"])
@pytest.mark.slow
def test_both_clients_wait_out_a_broker_that_is_down(broker, topic, read, workspace, impatient):
    send(broker, topic, taps(30), partitions=3)
    with open_database(None) as second, open_database(None) as third, open_database(None) as fourth:
        for database in (second, third, fourth):
            with database.write() as transaction:
                remember_network(transaction, workspace.settings)
        readings = [read(topic), read(topic, database=second, kafka_client="confluent-kafka")]
        for reading in readings:
            reading.catch_up()
        broker.kill()
        try:
            readings.append(read(topic, database=third))
            readings.append(read(topic, database=fourth, kafka_client="confluent-kafka"))
            eventually(lambda: all("cannot read" in str(r.source.problem) for r in readings))
        finally:
            broker.start()
        send(broker, topic, taps(12), partitions=3)
        for reading in readings:
            assert reading.catch_up().counted == 42
            assert reading.gaps == []
            reading.source.stop()
