"""Finding what a new issue of some taps has withdrawn, or moved to other stops.

A replacement clears the hours in which it has taps at each stop. That misses a stop's hour from
which every tap has gone, so the new taps are compared with each origin that they could reissue.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.store.counts import MEASURES, PLACES, days_of_load
from tapshift.store.displaced import read_spares
from tapshift.store.pending import PENDING
from tapshift.store.stops import read_stations
from tapshift.store.taps import read_taps
from tapshift.stream.ingest.copies import ANYWHERE, UNLOCATED, Comparison, twins
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.overlap import as_claims, comparable
from tapshift.stream.ledger.replacing import claimed_taps

_CELL = ("day", "time", *PLACES, "minutes", "tapped")
_COLUMNS = ("time", *PLACES, *MEASURES, "id", "anonymous", "outcome", "load", "file")
# Less would take a partial fix for a new issue; more would leave withdrawn taps behind.
_KEPT_IN_A_NEW_ISSUE = 0.8
_FEWEST_MOVES_WITHOUT_IDS = 5


def hours_of(taps: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """Claims on the whole hours in which each stop has taps."""
    claims = as_claims(taps, calendar).with_columns(
        time=calendar.floor(pl.col("time"), HOUR_MINUTES), minutes=HOUR_MINUTES
    )
    return claims.group_by(_CELL).agg(pl.col(MEASURES).max())


def vacated_hours(fold: Fold, claims: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Further claims for the pending taps, whose own hours are `claims`."""
    transaction, calendar = fold.transaction, fold.calendar
    stations, days = read_stations(transaction), set(claims["day"])
    is_covered = cache(lambda load: days.issuperset(days_of_load(transaction, load)))
    for (day,), hours in claims.group_by("day"):
        span = calendar.start_of(day), calendar.end_of(day)
        spares = read_spares(transaction, "spare_taps", *span)
        standing = read_taps(transaction, *span), spares.filter(pl.col("displaced_by").is_null())
        stored = pl.concat(taps.select(_COLUMNS) for taps in standing)
        if stored.is_empty():
            continue
        issue = _Issue(read_spares(transaction, PENDING, *span), hours, calendar, stations)
        for (load, file), old in stored.group_by("load", "file"):
            whole = file > 0 and is_covered(load)
            if (vacated := issue.vacated(old.with_row_index("tap"), whole=whole)).height:
                yield hours_of(vacated, calendar)


@dataclass(frozen=True)
class _Issue:
    """One day of the new taps."""

    taps: pl.DataFrame
    hours: pl.DataFrame
    calendar: Calendar
    stations: Mapping[str, str]

    def vacated(self, old: pl.DataFrame, *, whole: bool) -> pl.DataFrame:
        """Those of one origin's taps that are outside the new hours, but are given anew all the
        same. Unless all its days are given (`whole`), its earlier and later hours are safe."""
        left = old.join(self._claimed(old, self.hours), on="tap", how="anti")
        if left.is_empty():
            return left
        first, last = self.hours.select(first=pl.min("time"), last=pl.max("time")).row(0)
        timely = pl.col("time").is_between(first, last + timedelta(hours=1), "left")
        all_day = self.hours.with_columns(minutes=DAY_MINUTES)
        # Actions, routes, modes and categories that the new taps lack are not theirs to clear.
        alike = self._claimed(left.with_columns(UNLOCATED), all_day.with_columns(UNLOCATED))
        left = left.join(alike, on="tap", how="semi").filter(whole | timely)
        new, renamed = comparable(self.taps, old, self.stations)
        gains_stops = new["stop"].count() and not old["stop"].count()
        added = new if gains_stops else new.filter(~twins(new, renamed))
        # Another operator may keep the same timetable, but has no tap in common.
        if _mostly_moved(left, added, by_time=bool(gains_stops) or added.height < new.height):
            return left
        named = self._claimed(renamed.filter(timely), all_day)
        found = twins(named.with_columns(UNLOCATED), new.with_columns(UNLOCATED)).sum()
        is_issue = (
            found >= named.height * _KEPT_IN_A_NEW_ISSUE
            and twins(named, new).sum() > named.height / 2
        )
        return left.join(named, on="tap", how="semi") if is_issue else left.clear()

    def _claimed(self, taps: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
        return claimed_taps(taps, claims, self.calendar, self.stations)


def _mostly_moved(left: pl.DataFrame, added: pl.DataFrame, *, by_time: bool) -> bool:
    if left["id"].is_in(added["id"].drop_nulls().implode()).sum() > left.height / 2:
        return True
    if not (by_time and (left["anonymous"].any() or added["anonymous"].any())):
        return False
    left, added = left.with_columns(ANYWHERE), added.with_columns(ANYWHERE)
    comparison = Comparison()
    comparison.add(added, left)
    moved = comparison.total("matched")
    return moved > left.height / 2 and (
        comparison.beyond_chance or moved == added.height >= _FEWEST_MOVES_WITHOUT_IDS
    )
