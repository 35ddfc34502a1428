"""Loading a file of interval counts."""

from collections.abc import Iterable
from datetime import timedelta

import polars as pl

from tapshift.calendar import Calendar
from tapshift.store.counts import FINE_MINUTES, MEASURES, PLACES, append_counts, read_days
from tapshift.stream.files.intervals import as_intervals
from tapshift.stream.files.parts import ROWS_AT_ONCE
from tapshift.stream.files.reading import DataFile
from tapshift.stream.files.results import FileResult
from tapshift.stream.ledger.replacing import Replacer
from tapshift.tally import Tally, counted_among
from tapshift.wording import counted

_KEY = (pl.col("time", *PLACES), pl.col("entries").is_null())


def load_counts(
    result: FileResult, parts: Iterable[pl.DataFrame], replacer: Replacer, interval: int | None
) -> None:
    fold = replacer.fold
    fold.flush()
    kept = []
    for part in parts:
        records = fold.admit_places(part)
        result.keep_account(fold, records)
        kept.append(counted_among(records).drop("partition", "outcome"))
    result.judge()
    if not result.tally.counted:
        return
    records = _without_copies(result, pl.concat(kept), fold.calendar).drop("offset")
    kept.clear()
    counts = as_intervals(records, fold.calendar, interval, read_days(fold.transaction))
    del records
    result.minutes = counts.select(pl.col("minutes").max()).item()
    replacer.clear(counts.with_columns(tapped=False))
    # In order of time, so that reading a few days skips the rest of the table.
    order = counts["time"].arg_sort()
    for start in range(0, counts.height, ROWS_AT_ONCE):
        rows = counts[order.slice(start, ROWS_AT_ONCE)].with_columns(
            pl.col(MEASURES).fill_null(0), tapped=False, load=pl.lit(replacer.load, pl.Int32)
        )
        append_counts(fold.transaction, rows, fold.calendar)
    if result.minutes and result.minutes > FINE_MINUTES and (shared := _shared_rows(counts)):
        result.notes.append(f"{shared:,} rows were added to another of the same stop and time.")


def _without_copies(result: FileResult, records: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """Drop exact copies of rows, if those are all that keeps the file from having one row for
    each stop and time. Rows for each gate or fare differ in some column, even an unmapped one."""
    if not _shared_rows(records) or (records.select(pl.max_horizontal(MEASURES).max()).item() <= 1):
        return records  # Counts of one at most are taps in all but name.
    # The hour that comes twice when clocks go back may be written the same both times.
    time = pl.col("time")
    twice = calendar.wall_time(time) == calendar.wall_time(time + timedelta(hours=1))
    sharing = records.with_row_index("row").filter(pl.struct(*_KEY).is_duplicated() & ~twice)
    if sharing.is_empty() or _shared_rows(sharing.unique(["time", *PLACES, *MEASURES])):
        return records
    contents = _row_hashes(result.file, sharing["offset"])
    sharing = sharing.join(contents, on="offset", maintain_order="left")
    # One row of a wide file gives several records, which are no copies of each other.
    first = pl.col("offset") == pl.col("offset").min().over("content")
    if sharing.filter(first).select(*_KEY, "offset").unique().drop("offset").is_duplicated().any():
        return records
    copies = sharing.filter(~first)
    if copies.height:
        unlocated = copies["stop"].null_count()
        result.tally += Tally(counted=-copies.height, repeated=copies.height, unlocated=-unlocated)
        result.entries -= int(copies["entries"].sum())
        result.exits -= int(copies["exits"].sum())
        rows = counted(copies["offset"].n_unique(), "row")
        result.notes.append(f"{rows} were exact copies of others, and were counted once.")
    return records.filter(~pl.int_range(pl.len()).is_in(copies["row"].implode()))


def _row_hashes(file: DataFile, offsets: pl.Series) -> pl.DataFrame:
    """For these rows of the file, their `offset` and a hash of their whole `content`."""
    wanted = offsets.unique().implode()
    return pl.concat(
        pl.DataFrame(
            {"offset": part.batch.offsets.cast(pl.Int64), "content": part.batch.records.hash_rows()}
        ).filter(pl.col("offset").is_in(wanted))
        for part in file.table.parts(list(dict.fromkeys(file.table.columns)))
    ).unique("offset")


def _shared_rows(counts: pl.DataFrame) -> int:
    keys = counts.select(*_KEY)
    hashes = pl.concat(some.hash_rows() for some in keys.iter_slices(ROWS_AT_ONCE))
    return counts.height - hashes.sort().n_unique()
