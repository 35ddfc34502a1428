"""An Avro record as JSON, read with the schema that it was written with."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from io import BytesIO
from itertools import count
from typing import Any

import fastavro
import orjson
from fastavro.schema import SchemaParseException, UnknownType

from tapshift.stream.schemas.registry import Schema, UnusableSchemaError

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_MOST_EMPTY_ITEMS = 10_000  # In one message. So many are read in a few milliseconds.
# Instants go on as milliseconds since 1970, which is far cheaper than as text.
_IN_MILLISECONDS = {
    "timestamp-millis": None,
    "timestamp-micros": "micros",
    "timestamp-nanos": "nanos",
}
fastavro.read.LOGICAL_READERS.update(
    {
        "long-micros": lambda units, *_: units // 10**3,
        "long-nanos": lambda units, *_: units // 10**6,
        # fastavro lacks this type, and as a bare number it would be taken for UTC.
        "long-local-timestamp-nanos": lambda units, *_: _EPOCH + timedelta(0, 0, units // 1000),
        "null-counted": lambda _, schema, *__: schema["on_read"](),
    }
)


class AvroReader:
    def __init__(self, schema: Schema, names: Collection[str]) -> None:
        keys = {key for name in names for key in (name, *name.split("."))}
        named: dict[str, Any] = {}
        try:
            for text in (*schema.imports.values(), schema.text):
                parsed = fastavro.parse_schema(_plain_except(orjson.loads(text), keys), named)
        except (SchemaParseException, UnknownType, ValueError, LookupError, TypeError) as error:
            raise UnusableSchemaError(str(error)) from None
        self._schema = parsed
        self._empty_items = count()
        # Other items run out with the message. These would be read for as long as it claims.
        for array in _arrays_in([parsed, *named.values()]):
            if _takes_no_bytes(array["items"], named):
                array["items"] = {"type": "null", "logicalType": "counted", "on_read": self._count}
        fields = parsed.get("fields", ()) if isinstance(parsed, dict) else ()
        self._keys = [field["name"] for field in fields if field["name"] in keys]

    def __call__(self, body: bytes) -> bytes:
        stream, self._empty_items = BytesIO(body), count()
        record: Any = fastavro.schemaless_reader(
            stream, self._schema, handle_unicode_errors="replace"
        )
        if stream.tell() != len(body):  # Avro has no tags, so other bytes often read as something.
            raise ValueError("bytes are left over")
        if self._keys:
            record = {key: record[key] for key in self._keys}
        return orjson.dumps(record, _spelt)

    def _count(self) -> None:
        if next(self._empty_items) >= _MOST_EMPTY_ITEMS:
            raise ValueError("too many empty items")


def _arrays_in(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for branch in node:
            yield from _arrays_in(branch)
    elif isinstance(node, dict):
        fields = [field["type"] for field in node.get("fields", ())]
        yield from _arrays_in([*fields, node.get("items"), node.get("values")])
        if node["type"] == "array":
            yield node


def _takes_no_bytes(node: Any, named: Mapping[str, Any]) -> bool:
    if isinstance(node, str) and node in named:
        others = {name: kind for name, kind in named.items() if name != node}  # It may hold itself.
        return _takes_no_bytes(named[node], others)
    if not isinstance(node, dict):
        return bool(node == "null")
    if "fields" in node:
        return all(_takes_no_bytes(field["type"], named) for field in node["fields"])
    return bool(node["type"] == "null")


def _plain_except(node: Any, keys: Collection[str], wanted: bool = True) -> Any:
    """The schema with logical types only in the fields that are read. A card that expires in the
    year 292,278,994 must not cost its tap."""
    if isinstance(node, list):
        return [_plain_except(branch, keys, wanted) for branch in node]
    if not isinstance(node, dict):
        return node
    # A fixed type has a name, by which a field that is read may use it.
    plain = dict(node)
    logical = plain.pop("logicalType", None)
    if logical == "uuid" and node["type"] == "string":
        return plain  # An id must keep its spelling, to match the same tap's in JSON or a file.
    if (logical := _IN_MILLISECONDS.get(logical, logical)) and (wanted or "name" in node):
        plain["logicalType"] = logical
    for inner in plain.keys() & {"items", "values"}:
        plain[inner] = _plain_except(node[inner], keys, wanted)
    if "fields" in node:
        plain["fields"] = [
            {"name": each["name"], "type": _plain_except(each["type"], keys, each["name"] in keys)}
            for each in node["fields"]
        ]
    return plain


def _spelt(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)
