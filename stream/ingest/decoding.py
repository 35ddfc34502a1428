"""From JSON payloads to the batch that the intake takes."""

import polars as pl

from tapshift.settings.mapping import MappingSettings
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.mapping import source_names
from tapshift.stream.ingest.messages import FAULT, read_fields


def decode(source: str, messages: pl.DataFrame, settings: MappingSettings) -> Batch:
    """`messages` has `offset` and `payload`, and may have `partition` and `arrival`."""
    fields = read_fields(messages["payload"], source_names(settings))
    return Batch(
        source,
        fields.drop(FAULT),
        offsets=messages["offset"],
        partitions=messages.get_column("partition", default=None),
        problems=fields[FAULT],
        arrivals=messages.get_column("arrival", default=None),
    )
