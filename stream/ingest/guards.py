"""Keeping taps out of the stored sums that may already hold them."""

import polars as pl

from tapshift.calendar import Calendar
from tapshift.store.counts import read_counts
from tapshift.store.database import Reader
from tapshift.store.stops import read_stations
from tapshift.store.taps import SECOND
from tapshift.store.untraced import guarded_days
from tapshift.stream.ingest.overlap import as_claims, comparable, shares_network, shares_riders
from tapshift.stream.ingest.upgraded import copy_of_sums, repeats_of_bare_ids
from tapshift.tally import IS_COUNTED, REPEATED, decided

OVERLAPS_COUNTS = "overlaps loaded counts"
OVERLAPS_NETWORK = "overlaps loaded counts, and one of the two names no stop"
OVERLAPS_OLD_TAPS = "overlaps taps whose ids are forgotten"
COPIES_FORMAT_1 = "has no ids, and its sums match those of taps from before the upgrade"
MOVES_FORMAT_1 = "has the ids of taps from before the upgrade, at other stops"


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
    claims = as_claims(taps.with_row_index("tap").with_columns(second=SECOND, load=0), calendar)
    guarded = guarded.filter(pl.col("day").is_in(claims["day"].unique().implode()))
    found: dict[str, list[pl.Series]] = {}
    stations = read_stations(reader) if guarded.height else {}
    for (day,), marks in guarded.group_by("day"):
        held = read_counts(reader, [day], given_only=not marks["load"].count())
        own, held = comparable(claims.filter(day=day), held, stations)
        given = held.filter(~pl.col("tapped"))
        checks = {OVERLAPS_COUNTS: shares_riders(own, given, calendar)}
        with_ids = _sums_of(held, marks.filter(pl.col("ids_since").is_not_null()))
        checks[REPEATED], doubted = repeats_of_bare_ids(reader, own, with_ids, calendar, others)
        if not others:
            forgotten = _sums_of(held, marks.filter("forgotten"))
            checks[OVERLAPS_NETWORK] = shares_network(own, given, calendar)
            checks[OVERLAPS_OLD_TAPS] = shares_riders(own, forgotten, calendar)
            upgraded = _sums_of(held, marks.filter(~pl.col("forgotten")))
            checks[COPIES_FORMAT_1] = copy_of_sums(own, upgraded, calendar)
            checks[MOVES_FORMAT_1] = doubted
        for outcome, rows in checks.items():
            found.setdefault(outcome, []).append(own["tap"].filter(rows))
    for outcome, numbers in found.items():
        taps = decided(taps, pl.int_range(pl.len()).is_in(pl.concat(numbers).implode()), outcome)
    return taps


def _sums_of(held: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """The sums of taps that these rows of `untraced_days` speak of."""
    ends = marks.group_by("load").agg(pl.col("until").max())
    return held.filter("tapped").join(ends, on="load").filter(pl.col("time") < pl.col("until"))
