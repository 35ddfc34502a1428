"""From payloads to the batch that the intake takes."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from tapshift.settings.mapping import MappingSettings
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.isolating import UNREADABLE_RECORD, isolating
from tapshift.stream.ingest.mapping import source_names
from tapshift.stream.ingest.messages import (
    FAULT,
    NOT_JSON,
    NOT_UTF8,
    REGISTRY_HEADERS,
    read_fields,
)
from tapshift.tally import IGNORED

NEEDS_REGISTRY = "not JSON: set schema_registry"


class ToJson(Protocol):
    def to_json(self, payloads: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The payloads as JSON, and for each that cannot be read, why."""


def decode(
    source: str, messages: pl.DataFrame, settings: MappingSettings, transcoder: ToJson | None = None
) -> Batch:
    """`messages` has `offset` and `payload`, and may have `partition`, `arrival`, `stand_in`."""
    payloads, names = messages["payload"], source_names(settings)
    if transcoder:
        texts, problems = transcoder.to_json(payloads)
        fields = _fields(texts, names)
        problems = problems.fill_null(fields[FAULT])
    else:
        fields = _fields(payloads, names)
        problems = _advised(fields[FAULT], payloads)
    return Batch(
        source,
        fields.drop(FAULT),
        offsets=messages["offset"],
        partitions=messages.get_column("partition", default=None),
        problems=problems.set(payloads.is_null(), IGNORED),  # Kafka's tombstones.
        arrivals=messages.get_column("arrival", default=None),
        stand_ins=messages.get_column("stand_in", default=None),
    )


def _fields(payloads: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    return isolating(
        len(payloads),
        lambda rows: read_fields(payloads[rows], names),
        lambda rows: read_fields(payloads.clear(len(payloads[rows])), names).with_columns(
            pl.lit(UNREADABLE_RECORD).alias(FAULT)
        ),
    )


def _advised(faults: pl.Series, payloads: pl.Series) -> pl.Series:
    """Name the remedy for what is probably Avro or Protobuf."""
    if not faults.count():
        return faults
    marked = pl.select(pl.any_horizontal(map(payloads.bin.starts_with, REGISTRY_HEADERS)))
    return faults.set(marked.to_series() & faults.is_in([NOT_JSON, NOT_UTF8]), NEEDS_REGISTRY)
