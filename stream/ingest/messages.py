"""JSON messages as columns of text, one row a message, with no Python run for each.

Every message is parsed alone. Joined into one NDJSON buffer, a truncated message would fail its
neighbours, and an empty one would shift the rows against their positions.
"""

import codecs
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, reduce
from typing import Any

import duckdb
import msgspec
import polars as pl

from tapshift.errors import InputError, LimitError

MAX_MESSAGE_BYTES = 2**20
MAX_NESTING = 32

FAULT = "_fault"
EMPTY = "empty message"
TOO_LONG = "message over 1 MiB"
NOT_UTF8 = "not UTF-8"
NOT_JSON = "not valid JSON"
NOT_AN_OBJECT = "not a JSON object"
TOO_DEEP = f"nested over {MAX_NESTING} deep"

# A schema registry's serialiser starts with a zero and an id, or a one and a GUID: so many bytes.
REGISTRY_HEADERS = {b"\x00": 5, b"\x01": 17}
_ESCAPED_LETTER = r"\\u00[3-7]"
_ARRAY_THEN_OBJECT = re.compile(rb"\s*+\[[^\n]*\]\r?\n\s*+\{")  # NDJSON, its first line astray.
_STRING = r'"(?:[^"\\]|\\.)*"'
_DECIMAL = r"-?[0-9]+(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)"
# A quote after any other character can only close a string, so a colon after it ends a key.
_DECIMAL_VALUE = rf'([^\\\s:,\[{{]"\s*:\s*)({_DECIMAL})'


def read_fields(payloads: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    """A column of text for each name, and in `FAULT` why a message has none.

    A dot in a name reaches into an object or an array. Numbers are spelt as they were sent.

    >>> read_fields(pl.Series([b'{"at": {"stop": 1.10}}', b'{"at": {']), ["at.stop"]).rows()
    [('1.10', None), (None, 'not valid JSON')]
    """
    messages = _without_headers(payloads)
    wanted = _worth_looking_for(list(dict.fromkeys(names)), messages)
    fields = _extract(messages, wanted)
    is_decimal = (fields[name].str.contains(f"^{_DECIMAL}$") for name in wanted)
    rows = reduce(operator.or_, is_decimal, pl.Series([False])).arg_true()
    if len(rows):
        # The parser turns 1.10 into 1.1, and 4E2 into 400.0. In quotes they pass unchanged.
        quoted = messages[rows].cast(pl.String).str.replace_all(_DECIMAL_VALUE, '${1}"${2}"')
        spelt = _extract(quoted.cast(pl.Binary), wanted)
        fields = fields.with_columns(fields[name].scatter(rows, spelt[name]) for name in wanted)
    too_deep = _too_deep(messages, fields[FAULT].is_null())
    if len(too_deep):
        fields = fields.with_columns(
            *(fields[name].scatter(too_deep, None) for name in wanted),
            fields[FAULT].scatter(too_deep, TOO_DEEP),
        )
    nothing = fields[FAULT].clear(fields.height)
    return pl.DataFrame(
        {name: fields.get_column(name, default=nothing) for name in (*names, FAULT)}
    )


def field_names(payloads: pl.Series, sample: int = 1000) -> list[str]:
    """The fields of the first `sample` messages, in the order they were met.

    >>> field_names(pl.Series([b'{"at": {"stop": 1}}', b"?", b'{"time": 0}']))
    ['at.stop', 'time']
    """
    messages = _without_headers(payloads.head(sample))
    sound = messages.filter(read_fields(messages, [])[FAULT].is_null())
    shapes = _query("SELECT json_structure(decode(payload)) AS shape FROM messages", sound)
    distinct = shapes["shape"].unique(maintain_order=True)
    found = (name for shape in distinct for name in _leaves(msgspec.json.decode(shape)))
    return list(dict.fromkeys(found))


def split_lines(data: bytes) -> pl.DataFrame:
    """NDJSON as rows of `position` (the line, from 1) and `payload`. Blank lines have no row."""
    lines = _numbered(list(map(bytes.strip, data.split(b"\n"))))
    return lines.filter(pl.col("payload").bin.size() > 0)


def split_body(data: bytes) -> pl.DataFrame:
    """NDJSON, a JSON array or one object on several lines, in the rows of `split_lines`.

    >>> split_body(b'[{"stop": 1.10}, 7]').rows()
    [(1, b'{"stop": 1.10}'), (2, b'7')]
    """
    data = data.removeprefix(codecs.BOM_UTF8)
    is_array = data.lstrip().startswith(b"[")
    try:
        if is_array:
            return _numbered(list(map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw]))))
        return _numbered([bytes(msgspec.json.decode(data, type=msgspec.Raw))])
    except msgspec.DecodeError as error:
        if is_array and not _ARRAY_THEN_OBJECT.match(data):
            raise InputError(f"the array is not valid JSON: {error}") from None
    except RecursionError:
        if is_array:
            raise LimitError(f"the array is {TOO_DEEP}") from None
    return split_lines(data)


def _numbered(payloads: list[bytes]) -> pl.DataFrame:
    positions = pl.int_range(1, len(payloads) + 1, eager=True)
    return pl.DataFrame([positions.alias("position"), pl.Series("payload", payloads, pl.Binary)])


def _without_headers(payloads: pl.Series) -> pl.Series:
    payloads = payloads.cast(pl.Binary)
    for mark, size in (*REGISTRY_HEADERS.items(), (codecs.BOM_UTF8, 3)):
        marked = payloads.bin.starts_with(mark)
        if marked.any():
            payloads = payloads.bin.slice(size).zip_with(marked, payloads)
    return payloads


def _worth_looking_for(names: list[str], messages: pl.Series) -> list[str]:
    """Leave out names that no message can have: one scan costs less than a look-up for each."""
    first = (messages[0] if len(messages) else None) or b""
    plain = [name for name in names if name.isascii() and name.isidentifier()]
    absent = [name for name in plain if f'"{name}"'.encode() not in first]
    signs = [*(f'"{name}"' for name in absent), _ESCAPED_LETTER]
    with suppress(pl.exceptions.ComputeError):  # Some message is not UTF-8.
        if not messages.cast(pl.String).str.contains("|".join(signs)).any():
            return [name for name in names if name not in absent]
    return names


def _extract(messages: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    # A dotted name is a key of its own or a path; the key wins.
    paths = [dict.fromkeys([_pointer([name]), _pointer(name.split("."))]) for name in names]
    pointers = [pointer for choices in paths for pointer in choices]
    columns = [
        f"coalesce({', '.join(f'found[{pointers.index(p) + 1}]' for p in choices)}) AS field_{i}"
        for i, choices in enumerate(paths)
    ]
    literals = ", ".join("'" + pointer.replace("'", "''") + "'" for pointer in pointers or ["/"])
    fields = _query(
        f"""
        SELECT {"".join(f"{column}, " for column in columns)} fault
        FROM (
            SELECT fault,
                   json_extract_string(CASE WHEN fault IS NULL THEN text END, [{literals}]) AS found
            FROM (
                SELECT text, CASE
                    WHEN coalesce(octet_length(payload), 0) = 0 THEN '{EMPTY}'
                    WHEN octet_length(payload) > {MAX_MESSAGE_BYTES} THEN '{TOO_LONG}'
                    WHEN text IS NULL THEN '{NOT_UTF8}'
                    WHEN NOT json_valid(text) THEN '{NOT_JSON}'
                    WHEN starts_with(text, '{{') THEN NULL
                    WHEN json_type(text) != 'OBJECT' THEN '{NOT_AN_OBJECT}'
                END AS fault
                FROM (SELECT payload, try(decode(payload)) AS text FROM messages)
            )
        )
        """,
        messages,
    )
    fields.columns = [*names, FAULT]
    return fields


def _pointer(keys: Sequence[str]) -> str:
    """A JSON Pointer (RFC 6901)."""
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _too_deep(messages: pl.Series, valid: pl.Series) -> pl.Series:
    """The rows whose brackets outlast `MAX_NESTING` removals of the innermost pairs."""
    rows = valid.arg_true()
    texts = messages.filter(valid).cast(pl.String)
    openings = texts.str.count_matches("{", literal=True)
    openings += texts.str.count_matches("[", literal=True)
    suspect = openings > MAX_NESTING
    if not suspect.any():
        return rows.clear()
    brackets = texts.filter(suspect).str.replace_all(rf'{_STRING}|[^"\[\]{{}}]+', "")
    for _ in range(MAX_NESTING):
        brackets = brackets.str.replace_all(r"\[\]|\{\}", "")
    return rows.filter(suspect).filter(brackets != "")


def _leaves(shape: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in shape.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _query(sql: str, messages: pl.Series) -> pl.DataFrame:
    with _parser().cursor() as cursor:
        table = messages.to_frame("payload").to_arrow(compat_level=pl.CompatLevel.newest())
        return pl.DataFrame(cursor.register("messages", table).sql(sql).to_arrow_table())


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    """An empty database in memory, used only for its JSON functions."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
