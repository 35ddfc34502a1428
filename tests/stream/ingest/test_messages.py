import json
import random

import polars as pl
import pytest

from tapshift.errors import InputError
from tapshift.stream.ingest import messages
from tapshift.stream.ingest.messages import FAULT, field_names, read_fields, split_body


def fields_of(payloads, *names):
    return read_fields(pl.Series(payloads, dtype=pl.Binary), names)


@pytest.mark.parametrize(
    "number", ["67", "1.10", "490008498E2", "1e400", "-2.50", "123456789012345678901234567890"]
)
def test_numbers_are_spelt_as_given(number):
    payload = f'{{"note": "\\": 1.5", "also": ":2.5", "站": {number}, "stop" : {number}}}'
    array = split_body(f"[{payload}]".encode())["payload"]
    assert fields_of(array, "stop", "站", "note", "also").rows() == [
        (number, number, '": 1.5', ":2.5", None)
    ]


def test_a_dotted_name_is_a_key_or_a_path():
    payloads = [b'{"a.b": 1, "a": {"b": 2}}', b'{"a": {"b": 3}, "l": [{"x/~\'": 4}]}', b'{"a": 5}']
    assert fields_of(payloads, "a.b", "l.0.x/~'").drop(FAULT).rows() == [
        ("1", None),
        ("3", "4"),
        (None, None),
    ]
    assert field_names(pl.Series(payloads)) == ["a.b", "l", "a"]


@pytest.mark.parametrize("later", [b'{"stop": "A"}', b'{"st\\u006fp": "A"}'])
def test_a_field_that_the_first_message_lacks_is_still_found(later):
    assert fields_of([b"{}", later], "stop")["stop"].to_list() == [None, "A"]


@pytest.mark.parametrize("header", [b"\xef\xbb\xbf", b"\x00\x00\x00\x01\xf4", b" \r\n"])
def test_what_producers_put_before_the_json_is_passed_over(header):
    assert fields_of([header + b'{"stop": "A"}'], "stop").rows() == [("A", None)]


def nested(depth):
    return b'{"stop": "A", "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def test_size_and_nesting_have_limits():
    wide = json.dumps({"stop": "A", "x": [{"y": "[[[{"}] * 99}).encode()
    long = json.dumps({"stop": "A", "x": "x" * 2**20}).encode()
    assert fields_of(
        [nested(32), nested(33), nested(99_999), wide, long, b"[]"], "stop"
    ).rows() == [
        ("A", None),
        (None, messages.TOO_DEEP),
        (None, messages.TOO_DEEP),
        ("A", None),
        (None, messages.TOO_LONG),
        (None, messages.NOT_AN_OBJECT),
    ]


def test_damaged_messages_never_shift_or_spoil_their_neighbours():
    chance = random.Random(1)
    payloads = []
    for number in range(5000):
        payload = bytearray(json.dumps({"id": number, "stop": f"é{number}"}).encode())
        if chance.random() < 0.3:
            payload[chance.randrange(len(payload))] = chance.randrange(1, 256)
        payloads.append(bytes(payload[: chance.choice([None] * 9 + [chance.randrange(20)])]))
    for payload, (stop, fault) in zip(payloads, fields_of(payloads, "stop").rows(), strict=True):
        try:
            expected = json.loads(payload.decode()).get("stop")
            (expected or "").encode()
        except ValueError:
            assert fault
        else:
            assert (stop, fault) == (expected, None)


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        (b'\xef\xbb\xbf{"a":1}\r\n\r\n{"a":\r\n', [(1, b'{"a":1}'), (3, b'{"a":')]),
        (b' [\n{"a":1},\n null]', [(1, b'{"a":1}'), (2, b"null")]),
        (b'{\n "a": 1\n}\n', [(1, b'{\n "a": 1\n}')]),
        (b'[1]\n{"a":1}\n', [(1, b"[1]"), (2, b'{"a":1}')]),
        (b"[]", []),
        (b"", []),
    ],
)
def test_a_body_is_split_into_numbered_messages(body, rows):
    assert split_body(body).rows() == rows


@pytest.mark.parametrize("body", [b'[{"a": 1}, {"a"', b'[\n{"a": 1}\n', b"[" * 100_000])
def test_a_broken_array_is_refused_whole(body):
    with pytest.raises(InputError, match="the array is"):
        split_body(body)
