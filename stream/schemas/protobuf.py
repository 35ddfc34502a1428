"""The wanted fields of a Protobuf message, as JSON."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from io import BytesIO
from typing import Any

import fastavro
import orjson
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from tapshift.stream.schemas.descriptors import file_of, messages_in
from tapshift.stream.schemas.registry import Schema

_Getter = Callable[[Any], object]

_DEEPEST_MESSAGE = 32
_TYPES_REMEMBERED = 64


class ProtobufReader:
    """proto3 sends nothing for a plain field that is zero, so zero is taken for "not given": an
    unset `riders` is one rider, and an unset id is no id. For `zero_counts`, zero is a value."""

    def __init__(self, schema: Schema, names: Collection[str], zero_counts: Collection[str]):
        self._file, self._source = file_of(schema)
        self._names, self._zero_counts = names, zero_counts
        self._reading = lru_cache(_TYPES_REMEMBERED)(self._reading_of)

    def __call__(self, body: bytes) -> bytes:
        indexes, start = ((0,), 1) if body[0] == 0 else _message_indexes(body)
        parse, getters = self._reading(indexes)
        message = parse(body[start:])
        return orjson.dumps({name: get(message) for name, get in getters}, bytes.hex)

    def _reading_of(
        self, indexes: tuple[int, ...]
    ) -> tuple[Callable[[bytes], Any], list[tuple[str, _Getter]]]:
        scope, path = self._source, [self._source.package]
        for index in indexes:
            scope = messages_in(scope)[index]
            path.append(scope.name)
        kind = self._file.pool.FindMessageTypeByName(".".join(filter(None, path)))
        getters = [
            (name, getter)
            for name in self._names
            if (getter := _getter(kind, name.split("."), name in self._zero_counts))
        ]
        return GetMessageClass(kind).FromString, getters


def _message_indexes(body: bytes) -> tuple[tuple[int, ...], int]:
    """Which of the file's messages this is, and where it starts: a count and that many positions,
    each written as Avro writes a number."""
    stream = BytesIO(body)

    def number() -> int:
        value: Any = fastavro.schemaless_reader(stream, "long")
        if value < 0:
            raise ValueError("a negative index")
        return int(value)

    indexes = tuple(number() for _ in range(min(number(), _DEEPEST_MESSAGE)))
    return indexes, stream.tell()


def _getter(kind: Descriptor, path: Sequence[str], zero_counts: bool) -> _Getter | None:
    """None if a message of this kind has no single value at that path."""
    key, *rest = path
    field = kind.fields_by_name.get(key) or kind.fields_by_camelcase_name.get(key)
    if field is None:
        return None
    name = field.name
    if field.is_repeated:
        return _item_getter(field, rest, zero_counts)
    if (value := _value_getter(field, rest, zero_counts)) is None:
        return None
    if field.has_default_value:  # Only proto2 has these.
        return lambda message: value(getattr(message, name))
    if field.has_presence:
        return lambda message: value(getattr(message, name)) if message.HasField(name) else None
    if zero_counts or field.enum_type:
        return lambda message: value(getattr(message, name))
    return lambda message: getattr(message, name) or None


def _item_getter(field: FieldDescriptor, path: Sequence[str], zero_counts: bool) -> _Getter | None:
    """A list's item by its number, or a map's by its key."""
    if not path:
        return None
    key, *rest = path
    at: Any = int(key) if key.isdecimal() else key
    name, entry = field.name, field.message_type
    is_map = bool(entry and entry.GetOptions().map_entry)
    if is_map:
        keys, field = entry.fields
        at = key if keys.type == keys.TYPE_STRING else at
    value = _value_getter(field, rest, zero_counts)
    if value is None or not (is_map or key.isdecimal()):
        return None

    def item(message: Any) -> object:
        held = getattr(message, name)
        return value(held[at]) if (at in held if is_map else at < len(held)) else None

    return item


def _value_getter(field: FieldDescriptor, rest: Sequence[str], zero_counts: bool) -> _Getter | None:
    """From what the field holds to what is wanted of it."""
    kind = field.message_type
    if rest:
        return _getter(kind, rest, zero_counts) if kind else None
    if field.enum_type:
        # By Protobuf's style guide, the value that stands for "not given" is named so.
        names = {
            each.number: None if each.name.endswith("UNSPECIFIED") else each.name
            for each in reversed(field.enum_type.values)
        }
        return lambda number: names.get(number, number)
    if kind is None:
        return lambda value: value
    if kind.full_name == "google.protobuf.Timestamp":
        return lambda stamp: stamp.seconds * 1000 + stamp.nanos // 10**6
    if kind.file.name == "google/protobuf/wrappers.proto":
        return lambda wrapper: wrapper.value
    return None
