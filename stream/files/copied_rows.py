"""Rows that a file of counts has twice over."""

from collections.abc import Iterable
from datetime import timedelta

import polars as pl

from tapshift.calendar import Calendar
from tapshift.store.counts import MEASURES, PLACES
from tapshift.stream.files.parts import ROWS_AT_ONCE
from tapshift.stream.files.reading import DataFile

_KEY = (pl.col("time", *PLACES), pl.col("entries").is_null())


def exact_copies(
    file: DataFile, parts: Iterable[pl.DataFrame], calendar: Calendar
) -> pl.DataFrame | None:
    """The copies, if those are all that keeps the file from having one row for each stop and time.

    Rows for each gate or fare differ in some column, even an unmapped one. Each of the `parts` has
    all the records of its times.
    """
    # The hour that comes twice when clocks go back may be written the same both times.
    time = pl.col("time")
    twice = calendar.wall_time(time) == calendar.wall_time(time + timedelta(hours=1))
    found = []
    for records in parts:
        if shared_rows(records):
            found.append(records.filter(pl.struct(*_KEY).is_duplicated() & ~twice))
            if shared_rows(found[-1].unique(["time", *PLACES, *MEASURES])):
                return None
    if not any(some.height for some in found):
        return None
    sharing = pl.concat(found)
    sharing = sharing.join(_row_hashes(file, sharing["offset"]), on="offset")
    # One row of a wide file gives several records, which are no copies of each other.
    first = pl.col("offset") == pl.col("offset").min().over("content")
    if sharing.filter(first).select(*_KEY, "offset").unique().drop("offset").is_duplicated().any():
        return None
    copies = sharing.filter(~first)
    return copies if copies.height else None


def _row_hashes(file: DataFile, offsets: pl.Series) -> pl.DataFrame:
    """For these rows of the file, their `offset` and a hash of their whole `content`."""
    wanted = offsets.unique().implode()
    return pl.concat(
        pl.DataFrame(
            {"offset": part.batch.offsets.cast(pl.Int64), "content": part.batch.records.hash_rows()}
        ).filter(pl.col("offset").is_in(wanted))
        for part in file.table.parts(list(dict.fromkeys(file.table.columns)))
    ).unique("offset")


def shared_rows(counts: pl.DataFrame) -> int:
    if counts.is_empty():
        return 0
    keys = counts.select(*_KEY)
    hashes = pl.concat(some.hash_rows() for some in keys.iter_slices(ROWS_AT_ONCE))
    return counts.height - hashes.sort().n_unique()
