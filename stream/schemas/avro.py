"""An Avro record as JSON, read with the schema that it was written with."""

from collections.abc import Collection
from datetime import datetime, timedelta
from io import BytesIO
from typing import Any

import fastavro
import orjson
from fastavro.schema import SchemaParseException, UnknownType

from tapshift.stream.schemas.registry import Schema, UnusableSchemaError

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001


def _local_nanoseconds(count: int, *_: object) -> datetime:
    """fastavro lacks this type, and as a bare number it would be taken for UTC."""
    return _EPOCH + timedelta(microseconds=count // 1000)


fastavro.read.LOGICAL_READERS["long-local-timestamp-nanos"] = _local_nanoseconds


class AvroReader:
    def __init__(self, schema: Schema, names: Collection[str]) -> None:
        keys = {key for name in names for key in (name, *name.split("."))}
        named: dict[str, Any] = {}
        try:
            for text in (*schema.imports.values(), schema.text):
                parsed = fastavro.parse_schema(_plain_except(orjson.loads(text), keys), named)
        except (SchemaParseException, UnknownType, ValueError, LookupError, TypeError) as error:
            raise UnusableSchemaError(str(error)) from None
        self._schema, self._keys = parsed, keys

    def __call__(self, body: bytes) -> bytes:
        stream = BytesIO(body)
        record = fastavro.schemaless_reader(stream, self._schema, handle_unicode_errors="replace")
        if stream.tell() != len(body):  # Avro has no tags, so other bytes often read as something.
            raise ValueError("bytes are left over")
        if isinstance(record, dict):
            record = {key: value for key, value in record.items() if key in self._keys}
        return orjson.dumps(record, _spelt)


def _plain_except(node: Any, keys: Collection[str], wanted: bool = True) -> Any:
    """The schema with logical types only in the fields that are read. A card that expires in the
    year 292,278,994 must not cost its tap."""
    if isinstance(node, list):
        return [_plain_except(branch, keys, wanted) for branch in node]
    if not isinstance(node, dict):
        return node
    # A fixed type has a name, by which a field that is read may use it.
    dropped = () if wanted or "name" in node else ("logicalType",)
    plain = {key: value for key, value in node.items() if key not in dropped}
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
