"""Keeping taps out of the stored sums that may already hold them."""

import polars as pl

from tapshift.calendar import HOUR_MINUTES, Calendar
from tapshift.store.counts import MEASURES, read_counts
from tapshift.store.database import Reader
from tapshift.store.stops import read_stations
from tapshift.store.untraced import find_bare_ids, guarded_days
from tapshift.stream.ingest.overlap import as_claims, comparable, shares_network, shares_riders
from tapshift.tally import IS_COUNTED, REPEATED, decided

OVERLAPS_COUNTS = "overlaps loaded counts"
OVERLAPS_NETWORK = "overlaps loaded counts, and one of the two names no stop"
OVERLAPS_OLD_TAPS = "overlaps taps whose ids are forgotten"
COPIES_FORMAT_1 = "has no ids, and its sums match those of taps from before the upgrade"

# Two independent Poisson streams agree on under two fifths of the intervals in which one has taps.
_SAME_IN_A_COPY, _FEWEST_TO_SHOW_A_COPY = 0.8, 20


def guard(
    reader: Reader, taps: pl.DataFrame, calendar: Calendar, *, others: bool = False
) -> pl.DataFrame:
    """Decide the taps that fall among counts from a file, or among taps known only by their sums.

    `others` is the user's word that they are other riders wherever that is in doubt.
    """
    since = taps.select(pl.col("time").filter(IS_COUNTED).min()).item()
    guarded = None if since is None else guarded_days(reader, since)
    if guarded is None or guarded.is_empty():
        return taps
    claims = as_claims(taps.with_row_index("tap"), calendar).with_columns(load=0)
    guarded = guarded.filter(pl.col("day").is_in(claims["day"].unique().implode()))
    found: dict[str, list[pl.Series]] = {}
    stations = read_stations(reader) if guarded.height else {}
    for (day,), marks in guarded.group_by("day"):
        held = read_counts(reader, [day], given_only=not marks["load"].count())
        own, held = comparable(claims.filter(day=day), held, stations)
        given = held.filter(~pl.col("tapped"))
        checks = {
            OVERLAPS_COUNTS: shares_riders(own, given, calendar),
            REPEATED: _repeats_bare_ids(
                reader,
                own,
                _sums_of(held, marks.filter(pl.col("ids_since").is_not_null())),
                calendar,
            ),
        }
        if not others:
            forgotten = _sums_of(held, marks.filter("forgotten"))
            checks[OVERLAPS_NETWORK] = shares_network(own, given, calendar)
            checks[OVERLAPS_OLD_TAPS] = shares_riders(own, forgotten, calendar)
            upgraded = _sums_of(held, marks.filter(~pl.col("forgotten")))
            checks[COPIES_FORMAT_1] = _copy_of_format_1(own, upgraded, calendar)
        for outcome, rows in checks.items():
            found.setdefault(outcome, []).append(own["tap"].filter(rows))
    for outcome, numbers in found.items():
        taps = decided(taps, pl.int_range(pl.len()).is_in(pl.concat(numbers).implode()), outcome)
    return taps


def _sums_of(held: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """The sums of taps that these rows of `untraced_days` speak of."""
    ends = marks.group_by("load").agg(pl.col("until").max())
    return held.filter("tapped").join(ends, on="load").filter(pl.col("time") < pl.col("until"))


def _repeats_bare_ids(
    reader: Reader, taps: pl.DataFrame, sums: pl.DataFrame, calendar: Calendar
) -> pl.Series:
    """Format 1 hashed an id without its time. So that an id which comes round again still counts,
    a repeat must also fall where format 1 counted somebody, and each rider there excuses one."""
    if sums.is_empty() or "bare_id" not in taps:
        return pl.repeat(False, taps.height, eager=True)
    at_stop = shares_riders(taps, sums, calendar)
    unlocated = taps["stop"].is_null() & shares_riders(taps, sums, calendar, ())
    suspect = taps["bare_id"].is_not_null() & (at_stop | unlocated)
    if not suspect.any():
        return suspect
    known = find_bare_ids(reader, taps["bare_id"].filter(suspect).to_numpy())
    suspect &= taps["bare_id"].is_in(pl.Series(known).implode())
    surplus = _beyond_sums(taps.filter(suspect & ~unlocated), sums, calendar)
    return suspect & ~taps["id"].is_in(surplus.implode())


def _beyond_sums(taps: pl.DataFrame, sums: pl.DataFrame, calendar: Calendar) -> pl.Series:
    """The ids of the taps for which the sums have too few riders. Taps queue in the order of
    their ids, so that the same ones are left over however often they are sent."""
    cell = ("time", "stop")
    start = calendar.floor(pl.col("time"), sums.select(pl.max("minutes")).item())
    held = sums.group_by(start, "stop").agg(pl.col(MEASURES).sum().name.prefix("held_"))
    queue = taps.unique("id").with_columns(start).join(held, on=cell).sort("id")
    return queue.filter(
        pl.any_horizontal(
            pl.col(name).cum_sum().over(cell) - pl.col(name) >= pl.col(f"held_{name}")
            for name in MEASURES
        )
    )["id"]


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


def _copy_of_format_1(taps: pl.DataFrame, sums: pl.DataFrame, calendar: Calendar) -> pl.Series:
    anonymous = taps["anonymous"]
    if sums.is_empty() or copied_sums(taps.filter(anonymous), sums, calendar).is_empty():
        return pl.repeat(False, taps.height, eager=True)
    return anonymous & shares_riders(taps, sums, calendar)
