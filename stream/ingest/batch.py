"""What every source hands over."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Batch:
    """Records as a source sent them. Each series has a value for each record."""

    source: str
    records: pl.DataFrame
    """Columns under the source's own names, as text or typed. Empty ones may be left out."""

    offsets: pl.Series
    """Each record's offset in its partition, or its row in a file or a request."""

    partitions: pl.Series | None = None
    problems: pl.Series | None = None
    """Why a record could not be decoded: a fixed phrase, with none of its content."""

    arrivals: pl.Series | None = None
    """When each record reached the source, if that was earlier than now."""

    stand_ins: pl.Series | None = None
    """A hash to serve as the id of a record that has none, so that it can be sent again."""

    retry: bool = False
    """Whether these are rejected positions, read again."""
