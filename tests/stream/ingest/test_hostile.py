"""No message can stop a source. `FUZZ_ROUNDS=500` tries for longer."""

import json
import os
import random

import polars as pl
import pytest
from polars.exceptions import PanicException

from tapshift.stream.ingest import decoding, normaliser
from tapshift.stream.ingest.isolating import UNREADABLE_RECORD
from tapshift.stream.ingest.messages import read_fields
from tapshift.tally import Tally
from tests.support.taps import total

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "8"))
GOOD = {"time": "2025-11-12T08:00:00Z", "stop": "A"}
FIELDS = ("time", "stop", "id", "route", "mode", "action", "riders", "count")
VALUES = (
    "-9223372036854.775808", "9223372036854775807", "-9223372036854775808", "1e999", "-1e-999",
    "1" * 400, "-0", "NaN", "Infinity", "null", "true", "[]", "{}", '""', '"\\u0000"', '"\\ud800"',
    '"9999-12-31T23:59:59-23:59"', '"0000-01-01"', '"2025-11-12T08:00:60Z"', '"29:59"', "10000",
    '"1.328,00"', '"exit"', '"\\"\\\\"', "[" * 40 + "]" * 40, '{"a":' * 5000 + "1" + "}" * 5000,
    '"' + "é" * 300 + '"', "1762934400.5", "45973.33",
)  # fmt: skip


def hostile(chance):
    fields = {name: json.dumps(value) for name, value in GOOD.items()} | {"stop": '"B"'}
    fields |= {name: chance.choice(VALUES) for name in chance.sample(FIELDS, chance.randint(0, 3))}
    text = bytearray(("{" + ",".join(f'"{k}":{v}' for k, v in fields.items()) + "}").encode())
    for _ in range(chance.choice([0, 0, 1, 3])):
        at = chance.randrange(len(text) + 1)
        noise = chance.choice([b"", chance.randbytes(1), b'"', b"\\", b",", b"}", text[:at]])
        text[at : at + chance.choice([0, 1, 99])] = noise
    return bytes(text)


def count(workspace, payloads):
    messages = pl.DataFrame({"payload": payloads}).with_row_index("offset")
    return workspace.intake.take_each(decoding.decode("http", messages, workspace.settings))


def test_hostile_messages_are_judged_alone(workspace):
    chance = random.Random(1)
    for _ in range(ROUNDS):
        bad = [hostile(chance) for _ in range(chance.choice([1, 30, 600]))]
        taps = count(
            workspace, [one for spoilt in bad for one in (json.dumps(GOOD).encode(), spoilt)]
        )
        assert taps.gather_every(2).select("stop", "outcome").unique().rows() == [("A", None)]
        assert UNREADABLE_RECORD not in taps["outcome"]


def test_the_reader_agrees_with_pythons_on_every_sound_message():
    chance = random.Random(2)
    payloads = [hostile(chance) for _ in range(ROUNDS * 300)]
    compared = 0
    for payload, (stop, fault) in zip(
        payloads, read_fields(pl.Series(payloads), ["stop"]).rows(), strict=True
    ):
        try:
            pairs = json.loads(
                payload.decode(), object_pairs_hook=list, parse_int=str, parse_float=str
            )
            expected = next(value for name, value in pairs if name == "stop")
        except (ValueError, TypeError, RecursionError, StopIteration):
            continue
        if fault is None and isinstance(expected, str) and expected != "-0":
            assert stop == expected, payload
            compared += 1
    assert compared > len(payloads) / 4


@pytest.mark.parametrize(
    ("module", "name"), [(normaliser, "read_times"), (decoding, "read_fields")]
)
def test_a_record_that_panics_a_reader_is_rejected_alone(workspace, monkeypatch, module, name):
    read = getattr(module, name)

    def fragile(values, *more):
        if values.cast(pl.String).str.contains("poison").any():
            raise PanicException
        return read(values, *more)

    monkeypatch.setattr(module, name, fragile)
    records = [GOOD | {"time": "poison"} if number in (0, 41) else GOOD for number in range(100)]
    taps = count(workspace, [json.dumps(record).encode() for record in records])
    assert Tally.of(taps).reasons == {UNREADABLE_RECORD: 2}
    assert (taps["outcome"].is_not_null().arg_true().to_list(), total(workspace)) == ([0, 41], 98)
