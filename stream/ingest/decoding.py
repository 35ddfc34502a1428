"""From payloads to the batch that the intake takes."""

from typing import Protocol

import polars as pl

from tapshift.settings.mapping import MappingSettings
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.mapping import source_names
from tapshift.stream.ingest.messages import (
    FAULT,
    NOT_JSON,
    NOT_UTF8,
    REGISTRY_HEADERS,
    read_fields,
)

NEEDS_REGISTRY = "not JSON: set schema_registry"


class ToJson(Protocol):
    def to_json(self, payloads: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The payloads as JSON, and for each that cannot be read, why."""


def decode(
    source: str, messages: pl.DataFrame, settings: MappingSettings, transcoder: ToJson | None = None
) -> Batch:
    """`messages` has `offset` and `payload`, and may have `partition` and `arrival`."""
    payloads, names = messages["payload"], source_names(settings)
    if transcoder:
        texts, problems = transcoder.to_json(payloads)
        fields = read_fields(texts, names)
        problems = problems.fill_null(fields[FAULT])
    else:
        fields = read_fields(payloads, names)
        problems = _advised(fields[FAULT], payloads)
    return Batch(
        source,
        fields.drop(FAULT),
        offsets=messages["offset"],
        partitions=messages.get_column("partition", default=None),
        problems=problems,
        arrivals=messages.get_column("arrival", default=None),
    )


def _advised(faults: pl.Series, payloads: pl.Series) -> pl.Series:
    """Name the remedy for what is probably Avro or Protobuf."""
    if not faults.count():
        return faults
    marked = pl.select(pl.any_horizontal(map(payloads.bin.starts_with, REGISTRY_HEADERS)))
    return faults.set(marked.to_series() & faults.is_in([NOT_JSON, NOT_UTF8]), NEEDS_REGISTRY)
