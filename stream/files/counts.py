"""Loading a file of interval counts.

Only all its times show its interval, so its records wait in a spool. They are then stored some
days at a time, in order, so that reading a few days skips the rest of the table.
"""

from collections.abc import Iterable, Iterator

import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.store.counts import (
    FINE_MINUTES,
    MEASURES,
    PLACES,
    append_counts,
    read_days,
    read_places,
)
from tapshift.store.unknown import write_unknown
from tapshift.stream.files import spool as spooling
from tapshift.stream.files.copied_rows import exact_copies, shared_rows
from tapshift.stream.files.intervals import intervals_of, refuse_by_heading
from tapshift.stream.files.results import FileResult
from tapshift.stream.files.spool import Spool
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.normaliser import UNKNOWN
from tapshift.stream.ledger.replacing import Replacer
from tapshift.tally import IS_COUNTED, Tally
from tapshift.wording import counted

_SPAN = ("time", "end", "dated")
_IS_UNKNOWN = pl.any_horizontal(UNKNOWN.values())
_IS_GIVEN = pl.any_horizontal(pl.col(MEASURES).is_not_null())


def load_counts(
    result: FileResult, parts: Iterable[pl.DataFrame], replacer: Replacer, interval: int | None
) -> None:
    fold = replacer.fold
    fold.flush()
    with Spool() as spool:
        spans = _spooled(result, parts, fold, spool)
        result.judge()
        if not spool.rows:
            return
        intervals = intervals_of(spans, fold.calendar, interval, read_days(fold.transaction))
        result.minutes = intervals.select(pl.max("minutes")).item()
        if not interval and result.minutes == DAY_MINUTES:
            fields = result.file.fields
            refuse_by_heading(fields.get("date", fields.get("time", "")), intervals["day"])
        copies = _copies(result, spool, intervals, fold)
        shared = unknown = 0
        for records in _some_days(spool, intervals):
            if copies is not None:
                records = records.join(copies, on="row", how="anti", maintain_order="left")
            rows = records.select(
                "day", "minutes", *PLACES, *MEASURES, *UNKNOWN.values(), time="start"
            )
            counts = rows.filter(_IS_GIVEN).drop(UNKNOWN.values())
            _store(counts, replacer)
            unknown += _store_unknown(rows, replacer)
            shared += shared_rows(counts) if (result.minutes or 0) > FINE_MINUTES else 0
    if shared and not result.file.mapping.cumulative:
        result.notes.append(f"{shared:,} rows were added to another of the same stop and time.")
    if unknown:
        result.notes.append(f"{counted(unknown, 'unknown count')} will be missing, not zero.")


def _spooled(
    result: FileResult, parts: Iterable[pl.DataFrame], fold: Fold, spool: Spool
) -> pl.DataFrame:
    """Return each distinct span, with its number of `rows` and its `most` riders."""
    spans = []
    for part in parts:
        records = fold.admit_places(part)
        result.keep_account(fold, records)
        if records["outcome"].count():
            records = records.with_columns(pl.when(IS_COUNTED).then(pl.col(MEASURES)))
            records = records.filter(IS_COUNTED | _IS_UNKNOWN)
        most = pl.max_horizontal(MEASURES).max()
        spans.append(records.group_by(_SPAN).agg(rows=pl.len(), most=most))
        spool.add(records.drop("partition", "outcome", "dated"))
        spans = [pl.concat(spans).group_by(_SPAN).agg(pl.sum("rows"), pl.max("most"))]
    return spans[0] if spans else pl.DataFrame()


def _in_turns(intervals: pl.DataFrame, whole: str) -> list[pl.DataFrame]:
    """In order, with as many records at a time as are held, and no `whole` value cut in two."""
    sums = intervals.group_by(whole).agg(pl.sum("rows")).sort(whole)
    turns = sums.select(whole, turn=pl.col("rows").cum_sum() // spooling.ROWS_HELD)
    return intervals.join(turns, on=whole).sort(whole, "time").partition_by("turn")


def _records_of(spool: Spool, intervals: pl.DataFrame) -> pl.DataFrame:
    return spool.between(*intervals.select(pl.min("time"), last=pl.max("time")).row(0))


def _some_days(spool: Spool, intervals: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The records in order of time, each with the `day`, `start` and `minutes` of its interval."""
    on = ["time", "end"] if intervals["end"].count() else ["time"]
    for own in _in_turns(intervals, "day"):
        records = _records_of(spool, own)
        records = records if records["time"].is_sorted() else records.sort("time")
        found = (
            records[on]
            .join(
                own.select(*on, "day", "start", "minutes").unique(on),
                on=on,
                how="left",
                nulls_equal=True,
                maintain_order="left",
            )
            .drop(on)
        )
        yield records.hstack(found).drop_nulls("day")


def _copies(
    result: FileResult, spool: Spool, intervals: pl.DataFrame, fold: Fold
) -> pl.DataFrame | None:
    """The `row` of each record to leave out."""
    if not (intervals["most"] > 1).any():
        return None  # Counts of one at most are taps in all but name.
    given = (_records_of(spool, own).filter(_IS_GIVEN) for own in _in_turns(intervals, "time"))
    if (copies := exact_copies(result.file, given, fold.calendar)) is None:
        return None
    unlocated = copies["stop"].null_count()
    result.tally += Tally(counted=-copies.height, repeated=copies.height, unlocated=-unlocated)
    result.entries -= int(copies["entries"].sum())
    result.exits -= int(copies["exits"].sum())
    rows = counted(copies["offset"].n_unique(), "row")
    result.notes.append(f"{rows} were exact copies of others, and were counted once.")
    return copies.select("row")


def _store(counts: pl.DataFrame, replacer: Replacer) -> None:
    counts = counts.with_columns(tapped=False)
    replacer.clear(counts)
    rows = counts.with_columns(pl.col(MEASURES).fill_null(0), load=pl.lit(replacer.load, pl.Int32))
    append_counts(replacer.fold.transaction, rows, replacer.fold.calendar)


def _store_unknown(rows: pl.DataFrame, replacer: Replacer) -> int:
    if not rows.select(_IS_UNKNOWN.any()).item():
        return 0
    transaction = replacer.fold.transaction
    # A stop that gives entries, and never an exit, has no gates that could have failed.
    gaps = (
        (pl.col(flag) & (~_IS_GIVEN | (pl.col(name).count().over(PLACES) > 0))).alias(name)
        for name, flag in UNKNOWN.items()
    )
    # What has never been counted may be no place at all, but a card's number in the wrong column.
    known = (
        pl.col(kind).is_in(read_places(transaction, kind).implode()).fill_null(True)
        for kind in PLACES
    )
    unknown = rows.select("day", "time", "minutes", *PLACES, *gaps)
    unknown = unknown.filter(pl.any_horizontal(MEASURES), *known)
    write_unknown(transaction, unknown, replacer.load)
    return unknown.height
