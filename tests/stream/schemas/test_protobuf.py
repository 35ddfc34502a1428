import importlib
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference

from tapshift.stream.schemas.wire import MISFIT, UNUSABLE_SCHEMA
from tests.support.registry import client, protobuf

AT = datetime(2025, 7, 1, 8, tzinfo=UTC)
PLACE = """
syntax = "proto3";
package city;
message Place { string code = 1; repeated string lines = 2; map<string, string> tags = 3; }
"""
TAP = """
syntax = "proto3";
package city;
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "city_place.proto";
message Tap {
  enum Action { ENTRY = 0; EXIT = 1; }
  enum Mode { MODE_UNSPECIFIED = 0; BUS = 1; }
  google.protobuf.Timestamp time = 1;
  Place place = 2;
  Action action = 3;
  int32 riders = 4;
  int64 id = 5;
  Mode mode = 6;
  google.protobuf.Duration dwell = 7;
  bool leaving = 8;
}
message Depot {
  message Boarding {
    int64 time = 1;
    google.protobuf.StringValue stop = 2;
    optional int32 riders = 3;
  }
}
"""


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    """The classes that protoc makes."""
    folder = tmp_path_factory.mktemp("protos")
    files = {"city_place.proto": PLACE, "city_tap.proto": TAP}
    for name, text in files.items():
        (folder / name).write_text(text)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", *files]
    subprocess.run(protoc, cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("city_tap_pb2")


def test_unset_fields_are_not_given_but_a_first_enum_value_is(registry, count, city):
    write = protobuf(registry.url, city.Tap)
    full = city.Tap(time=AT, place={"code": "A"}, action="EXIT", riders=2, id=9, mode="BUS")
    bare = city.Tap(time=AT, dwell={"seconds": 3})
    payloads = [write(tap) for tap in (full, bare, bare, full, city.Tap())]
    mapping = {"column": ("stop=place.code",), "entry": ("ENTRY",)}
    assert count(
        registry.url, payloads, ("time", "stop", "mode", "entries", "exits"), **mapping
    ) == [
        (AT, "A", "BUS", 0, 2),
        (AT, None, None, 1, 0),
        (AT, None, None, 1, 0),
        "repeated",
        "missing time",
    ]


def test_false_is_an_action_and_lists_and_maps_are_reached_into(registry, count, city):
    write = protobuf(registry.url, city.Tap)
    taps = [
        city.Tap(time=AT, place={"lines": ["M1"], "tags": {"gate": "G"}}),
        city.Tap(time=AT, place={}, leaving=True),
    ]
    column = ("action=leaving", "route=place.lines.0", "stop=place.tags.gate")
    mapping = {"column": column, "entry": ("false",), "exit": ("true",)}
    found = count(registry.url, list(map(write, taps)), ("stop", "route", "exits"), **mapping)
    assert found == [("G", "M1", 0), (None, None, 1)]


def test_an_unset_field_has_the_default_that_its_schema_declares(registry, count, city):
    source = """
    syntax = "proto2";
    message Tap { optional int64 time = 1; optional string action = 2 [default = "exit"]; }
    """
    registry.register("taps", {"schema": source, "schemaType": "PROTOBUF"})
    body = city.Depot.Boarding(time=int(AT.timestamp())).SerializeToString()
    assert count(registry.url, [b"\0\0\0\0\1\0" + body], ("entries", "exits")) == [(0, 1)]


def test_a_topic_may_mix_a_files_messages(registry, count, city):
    boarding = city.Depot.Boarding(time=int(AT.timestamp()) * 1000, stop={"value": "B"}, riders=4)
    payloads = [protobuf(registry.url, type(tap))(tap) for tap in (boarding, city.Tap(time=AT))]
    assert count(registry.url, payloads, ("time", "stop", "entries")) == [
        (AT, "B", 4),
        (AT, None, 1),
    ]


def test_a_schema_that_is_served_as_text_is_compiled_with_its_imports(registry, count, city):
    schemas = client(registry.url)
    schemas.register_schema("place", Schema(PLACE, "PROTOBUF"))
    for name in ("city_place.proto", "../city_place.proto"):
        references = [SchemaReference(name, "place", 1)]
        schemas.register_schema(name, Schema(TAP, "PROTOBUF", references))
    body = b"\0" + city.Tap(time=AT, place={"code": "A"}).SerializeToString()
    payloads = [b"\0\0\0\0\2" + body, b"\0\0\0\0\3" + body]
    assert count(registry.url, payloads, column=("stop=place.code",)) == [
        (AT, "A"),
        UNUSABLE_SCHEMA,
    ]


@pytest.mark.xdist_group("registry")
def test_a_real_registrys_schema_is_read(real_registry, count, city):
    alone = TAP.replace('import "city_place.proto";', "") + PLACE.partition("city;")[2]
    number = client(real_registry).register_schema("proto", Schema(alone, "PROTOBUF"))
    body = city.Tap(time=AT, place={"code": "A"}).SerializeToString()
    payload = b"\0" + number.to_bytes(4) + b"\0" + body
    assert count(real_registry, [payload], column=("stop=place.code",)) == [(AT, "A")]


def test_damaged_messages_cost_their_neighbours_nothing(registry, count, city):
    good, chance = protobuf(registry.url, city.Tap)(city.Tap(time=AT)), random.Random(1)
    known = [good[:-1], good[:5], good[:5] + b"\2\x10", good[:5] + b"\1"]
    noise = [
        good[: chance.randint(5, 9)] + chance.randbytes(chance.randrange(9)) for _ in range(300)
    ]
    outcomes = count(registry.url, [each for bad in known + noise for each in (bad, good)])
    assert outcomes[:8:2] == [MISFIT] * 4
    assert set(outcomes[1::2]) == {(AT, None)}
