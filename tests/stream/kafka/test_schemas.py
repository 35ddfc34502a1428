from contextlib import closing
from datetime import UTC, datetime

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from pydantic import SecretStr

from tapshift.stream.ingest.decoding import NEEDS_REGISTRY
from tapshift.stream.kafka.retrying import retry_rejects
from tests.support.needs import eventually
from tests.support.registry import LocalRegistry, avro, logical, record
from tests.support.topics import producer, send

pytestmark = pytest.mark.xdist_group("kafka")

SCHEMA = record("Tap", time=logical("timestamp-millis"), stop="string")
TAP = {"time": datetime(2025, 11, 12, 8, tzinfo=UTC), "stop": "A"}


@pytest.fixture
def registry():
    with closing(LocalRegistry()) as running:
        yield running


def test_a_registry_that_is_down_pauses_intake_and_loses_nothing(read, broker, topic, registry):
    old, new = avro(registry.url, SCHEMA)(TAP), avro(registry.url, SCHEMA | {"doc": "New"})(TAP)
    send(broker, topic, [old] * 2)
    reading = read(topic, schema_registry=SecretStr(registry.url))
    assert reading.catch_up().counted == 2

    registry.status = 503
    send(broker, topic, [new, old, new])
    eventually(lambda: "from the registry: it answered 503" in str(reading.source.problem))
    assert reading.tally.counted == 2
    registry.status = None
    tally = reading.catch_up()
    assert (tally.counted, tally.rejected) == (5, 0)
    eventually(lambda: reading.source.problem is None)


def test_a_schema_may_be_named_in_a_header(read, broker, topic, registry):
    write = avro(registry.url, SCHEMA, schema_id_serializer=header_schema_id_serializer)
    sender, headers = producer(broker), [("trace", b"1")]
    payload = write(TAP, headers)
    sender.produce(topic, payload, headers=headers)
    send(broker, topic, [avro(registry.url, SCHEMA)(TAP)], using=sender)
    assert read(topic, schema_registry=SecretStr(registry.url)).catch_up().counted == 2


def test_what_was_rejected_without_a_registry_is_retried_with_one(read, broker, topic, registry):
    send(broker, topic, [avro(registry.url, SCHEMA)(TAP)])
    before = read(topic)
    before.catch_up()
    before.source.stop()
    assert before.rejects == [(0, NEEDS_REGISTRY)]
    after = read(topic, schema_registry=SecretStr(registry.url))
    [(_, tally, gone)] = retry_rejects(after.intake)
    assert (tally.counted, gone) == (1, 0)
