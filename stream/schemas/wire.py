"""Confluent's wire format: a zero and a four-byte id, or a one and a GUID, then the message."""

import logging
import uuid
from collections.abc import Callable

import polars as pl

from tapshift.settings import Settings
from tapshift.stream.ingest.mapping import field_sources, source_names
from tapshift.stream.ingest.messages import MAX_MESSAGE_BYTES, REGISTRY_HEADERS, TOO_LONG
from tapshift.stream.schemas.registry import Registry, Schema, UnusableSchemaError

log = logging.getLogger(__name__)

UNKNOWN_SCHEMA = "schema not in the registry"
UNUSABLE_SCHEMA = "schema cannot be read"
MISFIT = "does not fit its schema"
_READ_AT_ONCE = 2000  # Few enough for their Python objects to stay in the processor's cache.

# Turns a message's body into JSON, or is the reason why none under its header can be read.
_Reader = Callable[[bytes], bytes] | str


class Transcoder:
    """Each message is read alone and by its own schema, so schemas may change at any offset."""

    def __init__(self, address: str, settings: Settings) -> None:
        self.is_waiting = False  # Whether the last batch needed a schema that could not be had.
        self._registry = Registry(address, settings)
        self._names = source_names(settings)
        self._action_names = field_sources(settings)["action"]
        self._readers: dict[bytes, _Reader] = {}

    def to_json(self, payloads: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The messages, and for each that has become null, why. Those with no header pass."""
        self.is_waiting = True
        texts, problems = payloads.clone(), pl.Series(dtype=pl.String).clear(len(payloads))
        for header, rows in _by_header(payloads):
            reader, bodies = self._reader(header), payloads[rows].bin.slice(len(header))
            parts = range(0, len(bodies), _READ_AT_ONCE)
            found, causes = pl.concat(
                _read(reader, bodies.slice(at, _READ_AT_ONCE)) for at in parts
            )
            texts = texts.scatter(rows, found)
            problems = problems.scatter(rows, causes)
        self.is_waiting = False
        return texts, problems

    def _reader(self, header: bytes) -> _Reader:
        if header not in self._readers:
            identifier = uuid.UUID(bytes=header[1:]) if header[0] else int.from_bytes(header[1:])
            try:
                if (schema := self._registry.schema(identifier)) is None:
                    return UNKNOWN_SCHEMA  # Not remembered, since the registry may yet get it.
                self._readers[header] = self._reader_for(schema)
            except UnusableSchemaError as error:
                log.error("cannot read schema %s of the registry: %s", identifier, error)
                self._readers[header] = UNUSABLE_SCHEMA
        return self._readers[header]

    def _reader_for(self, schema: Schema) -> _Reader:
        match schema.kind:
            case "AVRO":
                from tapshift.stream.schemas.avro import AvroReader

                return AvroReader(schema, self._names)
            case "PROTOBUF":
                from tapshift.stream.schemas.protobuf import ProtobufReader

                return ProtobufReader(schema, self._names, zero_counts=self._action_names)
            case "JSON":
                return bytes


def transcoder_for(settings: Settings) -> Transcoder | None:
    address = settings.schema_registry
    return Transcoder(address.get_secret_value(), settings) if address else None


def _by_header(payloads: pl.Series) -> list[tuple[bytes, pl.Series]]:
    payload = pl.col("payload")
    header = pl.coalesce(
        pl.when(payload.bin.starts_with(mark), payload.bin.size() >= size).then(
            payload.bin.slice(0, size)
        )
        for mark, size in REGISTRY_HEADERS.items()
    )
    groups = (
        payloads.to_frame("payload")
        .select(header=header, rows=pl.int_range(pl.len()))
        .drop_nulls()
        .group_by("header")
        .agg("rows")
    )
    return list(zip(groups["header"], groups["rows"], strict=True))


def _read(reader: _Reader, bodies: pl.Series) -> pl.DataFrame:
    texts: list[bytes | None] = [None] * len(bodies)
    causes: list[str | None] = [reader if isinstance(reader, str) else None] * len(bodies)
    if not isinstance(reader, str):
        for row, body in enumerate(bodies.to_list()):
            if len(body) > MAX_MESSAGE_BYTES:
                causes[row] = TOO_LONG
                continue
            try:
                texts[row] = reader(body)
            except Exception:  # The libraries raise all sorts at bad bytes, and may quote them.
                causes[row] = MISFIT
    return pl.DataFrame([texts, causes], {"text": pl.Binary, "cause": pl.String}, orient="col")
