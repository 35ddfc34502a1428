"""Knowing the taps that format 1 counted. It kept their sums, and a hash of each id alone."""

import polars as pl

from tapshift.calendar import HOUR_MINUTES, Calendar
from tapshift.store.counts import MEASURES
from tapshift.store.database import Reader
from tapshift.store.untraced import find_bare_ids, last_bare_second
from tapshift.stream.ingest.overlap import shares_riders

# Two independent Poisson streams agree on under two fifths of the intervals in which one has taps.
_SAME_IN_A_COPY, _FEWEST_TO_SHOW_A_COPY = 0.8, 20


def repeats_of_bare_ids(
    reader: Reader, taps: pl.DataFrame, sums: pl.DataFrame, calendar: Calendar, others: bool
) -> tuple[pl.Series, pl.Series]:
    """Which taps are repeats, and which may be. `others` says that those in doubt are not.

    So that an id which comes round again still counts, a repeat must also fall where format 1
    counted somebody, and each rider there excuses one.
    """
    none = pl.repeat(False, taps.height, eager=True)
    if sums.is_empty() or "bare_id" not in taps:
        return none, none
    known = taps["bare_id"].is_not_null() & (taps["second"] <= last_bare_second(reader))
    if not known.any():
        return none, none
    spellings = taps.select("bare_id", "own_id")  # Format 1 may have had `1.0` as that, or as `1`.
    found = find_bare_ids(reader, spellings.filter(known).to_numpy().ravel())
    known &= spellings.select(
        pl.any_horizontal(pl.all().is_in(pl.Series(found).implode()))
    ).to_series()
    unlocated = taps["stop"].is_null() & shares_riders(taps, sums, calendar, ())
    repeats = known & (unlocated | _have_room(taps, known, sums, calendar, ("stop",)))
    moved, suspects = known & ~repeats, taps.filter(known).unique("id")
    comes_round = suspects["bare_id"].is_duplicated().any()
    if others or comes_round or (known & ~_have_room(taps, known, sums, calendar, ())).any():
        return repeats, none
    # Many that fill only part of those sums could as well be a smaller operator's, who also
    # counts from 1.
    held = sums.join(suspects.select(_start(sums, calendar)), on="time", how="semi")
    fills = _riders(suspects) >= _riders(held) * _SAME_IN_A_COPY
    return (known, none) if fills or moved.sum() < _FEWEST_TO_SHOW_A_COPY else (repeats, moved)


def _have_room(
    taps: pl.DataFrame, rows: pl.Series, sums: pl.DataFrame, calendar: Calendar, on: tuple[str, ...]
) -> pl.Series:
    """Whether the sums have a rider for each of these rows. Taps queue in the order of their ids,
    so that the same ones are left over however often they are sent."""
    rows = rows & shares_riders(taps, sums, calendar, on)
    cell, start = ("time", *on), _start(sums, calendar)
    held = sums.group_by(start, *on).agg(pl.col(MEASURES).sum().name.prefix("held_"))
    queue = taps.filter(rows).unique("id").with_columns(start).join(held, on=cell).sort("id")
    surplus = queue.filter(
        pl.any_horizontal(
            pl.col(name).cum_sum().over(cell) - pl.col(name) >= pl.col(f"held_{name}")
            for name in MEASURES
        )
    )
    return rows & ~taps["id"].is_in(surplus["id"].implode())


def _start(sums: pl.DataFrame, calendar: Calendar) -> pl.Expr:
    return calendar.floor(pl.col("time"), sums.select(pl.max("minutes")).item())


def _riders(rows: pl.DataFrame) -> int:
    return int(rows.select(pl.sum_horizontal(MEASURES).sum()).item())


def copied_sums(own: pl.DataFrame, old: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """The `time` and `stop` of the sums that are the same on both sides, if they are so many that
    one is a copy of the other. Format 1 kept only sums, so without ids a copy shows only there."""
    minutes = old.select(pl.max("minutes")).item() or HOUR_MINUTES
    cell = ("time", "stop")
    new, held = (
        rows.group_by(calendar.floor(pl.col("time"), minutes), "stop")
        .agg(riders=pl.sum_horizontal(MEASURES).sum())
        .filter(pl.col("riders") > 0)
        for rows in (own, old)
    )
    for name in cell:
        new = new.join(held, on=name, how="semi", nulls_equal=True)
    same = new.join(held, on=[*cell, "riders"], how="semi", nulls_equal=True)
    is_copy = same.height >= max(new.height * _SAME_IN_A_COPY, _FEWEST_TO_SHOW_A_COPY)
    return same if is_copy else same.clear()


def copy_of_sums(taps: pl.DataFrame, sums: pl.DataFrame, calendar: Calendar) -> pl.Series:
    anonymous = taps["anonymous"]
    if sums.is_empty() or copied_sums(taps.filter(anonymous), sums, calendar).is_empty():
        return pl.repeat(False, taps.height, eager=True)
    return anonymous & shares_riders(taps, sums, calendar)
