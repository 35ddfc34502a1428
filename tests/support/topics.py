"""Filling topics, and watching a source read them."""

import json
from datetime import UTC, datetime

from confluent_kafka import Producer

from tapshift.store.offsets import caught_up_at, read_checkpoints, read_gaps
from tapshift.store.rejects import read_rejects
from tapshift.store.tallies import read_tallies
from tapshift.stream.kafka.source import KafkaSource
from tapshift.tally import Tally
from tests.support.needs import eventually


def taps(count, **fields):
    """Taps without ids, so that one read twice is counted twice."""
    return [json.dumps({"time": "2025-11-12T08:00:00Z", "stop": "A"} | fields).encode()] * count


def producer(broker, **options):
    return Producer({"bootstrap.servers": broker.bootstrap, "log_level": 0} | options)


def send(broker, topic, payloads, partitions=1, using=None):
    """Deal the payloads over the first `partitions` partitions."""
    sender = using if using is not None else producer(broker)
    for number, payload in enumerate(payloads):
        sender.produce(topic, payload, partition=number % partitions)
    assert sender.flush(60) == 0


class Reading:
    def __init__(self, intake):
        self.intake = intake
        self.source = KafkaSource(intake)
        self.source.start()

    def catch_up(self):
        """Wait until all that has been sent is counted, and return the sums."""
        now = datetime.now(UTC)
        eventually(lambda: (reached := self.caught_up_at) and reached > now)
        return self.tally

    @property
    def caught_up_at(self):
        return self._ask(caught_up_at, self.intake.settings.topic)

    @property
    def tally(self):
        return sum(self._ask(read_tallies).values(), Tally())

    @property
    def checkpoints(self):
        return self._ask(read_checkpoints)

    @property
    def gaps(self):
        return [(g.cause, g.stored_offset, g.resumed_at, g.missed) for g in self._ask(read_gaps)]

    @property
    def rejects(self):
        return self._ask(read_rejects).sort("offset").select("offset", "reason").rows()

    def _ask(self, question, *arguments):
        with self.intake.database.read() as reader:
            return question(reader, *arguments)
