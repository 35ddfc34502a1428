"""Keeping taps out of the stored sums that may already hold them."""

import polars as pl

from tapshift.calendar import Calendar
from tapshift.store.counts import read_counts
from tapshift.store.database import Reader
from tapshift.store.stops import read_stations
from tapshift.store.untraced import find_bare_ids, guarded_days
from tapshift.stream.ingest.overlap import as_claims, comparable, shares_network, shares_riders
from tapshift.tally import IS_COUNTED, REPEATED, decided

OVERLAPS_COUNTS = "overlaps loaded counts"
OVERLAPS_NETWORK = "overlaps loaded counts, and one of the two names no stop"
OVERLAPS_OLD_TAPS = "overlaps taps whose ids are forgotten"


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
    a repeat must also fall where format 1 counted somebody."""
    if sums.is_empty() or "bare_id" not in taps:
        return pl.repeat(False, taps.height, eager=True)
    suspect = taps["bare_id"].is_not_null() & (
        shares_riders(taps, sums, calendar)
        | (taps["stop"].is_null() & shares_riders(taps, sums, calendar, ()))
    )
    if not suspect.any():
        return suspect
    known = find_bare_ids(reader, taps["bare_id"].filter(suspect).to_numpy())
    return suspect & taps["bare_id"].is_in(pl.Series(known).implode())
