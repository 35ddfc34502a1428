import json
import random
import uuid
from datetime import UTC, datetime
from io import BytesIO

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference

from tapshift.stream.ingest.decoding import NEEDS_REGISTRY
from tapshift.stream.schemas.registry import RegistryError
from tapshift.stream.schemas.wire import MISFIT, UNKNOWN_SCHEMA, UNUSABLE_SCHEMA
from tests.support.registry import avro, client, logical, record

SUMMER = datetime(2025, 7, 1, 8, tzinfo=UTC)  # 09:00 in Lisbon.
SECONDS = int(SUMMER.timestamp())
TAP = record("Tap", time=logical("timestamp-millis"), stop="string")
AT_A = {"time": SUMMER, "stop": "A"}
real = pytest.mark.xdist_group("registry")


@real
def test_a_schema_evolves_in_mid_topic_beside_json(real_registry, count):
    action = {"type": "enum", "name": "Action", "symbols": ["ENTRY", "EXIT"]}
    second = record(
        "Tap",
        card="bytes",
        stop=["null", "int", "string"],
        action=action,
        riders=["null", "int"],
        time=["null", logical("timestamp-micros")],
    )
    old, new = avro(real_registry, TAP), avro(real_registry, second)
    later = {"card": b"\xff", "time": SUMMER, "action": "EXIT", "riders": None}
    payloads = [
        old(AT_A),
        new(later | {"stop": 7, "riders": 3}),
        b'{"time": "2025-07-01T08:00:00Z", "stop": "J"}',
        new(later | {"stop": None}),
        old(AT_A),
        new(later | {"stop": "B", "time": None}),
    ]
    assert count(real_registry, payloads, ("stop", "entries", "exits")) == [
        ("A", 1, 0),
        ("7", 0, 3),
        ("J", 1, 0),
        (None, 0, 1),
        ("A", 1, 0),
        "missing time",
    ]


@real
def test_a_real_registry_says_that_it_has_no_such_schema(real_registry, count):
    # It has no route for the last two, an id of 32 bits and a GUID.
    for payload in (b"\0\0\1\0\0\2", b"\0\xff\0\0\0\2", b"\1" + b"damaged" * 3):
        assert count(real_registry, [payload]) == [UNKNOWN_SCHEMA]
        with pytest.raises(RegistryError, match="404"):
            count(f"{real_registry}/astray", [payload])


def test_nested_and_referenced_records_go_through_the_column_mapping(registry, count):
    place = json.dumps(record("Place", code="string", lines={"type": "array", "items": "string"}))
    client(registry.url).register_schema("city/place", Schema(place, "AVRO"))
    schema = record("Tap", at=logical("timestamp-millis"), where=["null", "Place"])
    write = avro(registry.url, schema, [SchemaReference("Place", "city/place", 1)])
    payloads = [write({"at": SUMMER, "where": at}) for at in ({"code": "Sé", "lines": ["M"]}, None)]
    column = ("time=at", "stop=where.code", "route=where.lines.0")
    assert count(registry.url, payloads, ("stop", "route"), column=column) == [
        ("Sé", "M"),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (logical("timestamp-millis"), SECONDS * 10**3),
        (logical("timestamp-micros"), SECONDS * 10**6),
        (logical("timestamp-nanos"), SECONDS * 10**9),
        (logical("local-timestamp-millis"), (SECONDS + 3600) * 10**3),
        (logical("local-timestamp-micros"), (SECONDS + 3600) * 10**6),
        (logical("local-timestamp-nanos"), (SECONDS + 3600) * 10**9),
        ("long", SECONDS),
        ("string", "2025-07-01 09:00"),
    ],
)
def test_each_kind_of_time_gives_the_same_instant(registry, count, kind, value):
    write = avro(registry.url, record("Tap", time=kind, stop="string"))
    assert count(registry.url, [write({"time": value, "stop": "A"})]) == [(SUMMER, "A")]


@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda name: name.replace("-", "")])
def test_a_tap_is_the_same_tap_in_avro_and_in_json(registry, count, spell):
    schema = record("Tap", id=logical("uuid", "string"), time=logical("timestamp-millis"))
    name = spell("0f8fad5b-d9cb-469f-a165-70867728950e")
    as_json = json.dumps({"id": name, "time": SUMMER.isoformat()}).encode()
    as_avro = avro(registry.url, schema)({"id": name, "time": SUMMER})
    assert count(registry.url, [as_json, as_avro])[1] == "repeated"


def test_an_impossible_value_costs_a_tap_only_in_a_field_that_is_read(registry, count):
    ends = {"time": 2**63 - 1, "expires": 2**31 - 1}
    schema = record(
        "Tap", stop="string", time=TAP["fields"][0]["type"], expires=logical("date", "int")
    )
    write = avro(registry.url, schema)
    payloads = [write(AT_A | {"expires": 0} | {field: end}) for field, end in ends.items()]
    assert count(registry.url, payloads) == ["future-dated", (SUMMER, "A")]


@pytest.mark.parametrize("items", ["null", {"type": "null"}, "Blank"])
def test_a_huge_count_of_items_that_take_no_bytes_is_refused(registry, count, items):
    extras = record("Extras", notes=["null", {"type": "array", "items": items}])
    schema = record("Tap", blank=record("Blank", nothing="null"), time="long", extras=extras)
    registry.register("taps", {"schema": json.dumps(schema)})

    def claiming(number):
        body = BytesIO()
        for each in (SECONDS, 1, number, 0):  # The time, the union's branch, and two blocks.
            fastavro.schemaless_writer(body, "long", each)
        return b"\0\0\0\0\1" + body.getvalue()

    payloads = [claiming(number) for number in (6000, 2**62, 6000)]
    assert count(registry.url, payloads, ("time",)) == [(SUMMER,), MISFIT, (SUMMER,)]


def test_a_guid_names_a_schema_and_json_needs_no_registry_for_it(registry, count):
    body = avro(registry.url, TAP)(AT_A)[5:]
    header = b"\1" + uuid.UUID(registry.entries[0]["guid"]).bytes
    assert count(registry.url, [header + body]) == [(SUMMER, "A")]
    as_json = header + b'{"time": "2025-07-01T08:00:00Z", "stop": "A"}'
    assert count(None, [as_json, header + body]) == [(SUMMER, "A"), NEEDS_REGISTRY]


def test_json_under_a_json_schema_is_read(registry, count):
    registry.register("taps", {"schema": "{}", "schemaType": "JSON"})
    payload = b'\0\0\0\0\1{"time": "2025-07-01T08:00:00Z", "stop": "A"}'
    assert count(registry.url, [payload]) == [(SUMMER, "A")]


def test_damaged_messages_cost_their_neighbours_nothing(registry, count):
    good, chance = avro(registry.url, TAP)(AT_A), random.Random(1)
    registry.register("broken", {"schema": '{"type": "recor"}'})
    known = [good[:-1], good + b"!", good[:5], b"\0\0\0\0\2!", b"\0\0\0\0\x09!"]
    noise = [
        good[: chance.randint(0, 9)] + chance.randbytes(chance.randrange(9)) for _ in range(300)
    ]
    outcomes = count(registry.url, [each for bad in known + noise for each in (bad, good)])
    assert outcomes[:10:2] == [MISFIT] * 3 + [UNUSABLE_SCHEMA, UNKNOWN_SCHEMA]
    assert set(outcomes[1::2]) == {(SUMMER, "A")}


@pytest.mark.parametrize("status", [401, 404, 429, 500])
def test_a_failing_registry_rejects_nothing_and_hears_the_password(registry, count, status):
    payload = avro(registry.url, TAP)(AT_A)
    registry.status = status
    login = {"schema_registry_username": "u", "schema_registry_password": "p"}
    with pytest.raises(RegistryError, match=str(status)):
        count(registry.url, [payload], **login)
    assert "Basic dTpw" in registry.authorizations
