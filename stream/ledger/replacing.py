"""Clearing what a load gives anew. What it displaces is kept, for when the load is removed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.store.counts import MEASURES, PLACES, read_counts, read_days, rewrite_counts
from tapshift.store.displaced import (
    claimed_days,
    displace_spares,
    read_spares,
    write_claims,
    write_displaced,
    write_displaced_taps,
)
from tapshift.store.loads import mark_displaced
from tapshift.store.stops import read_stations
from tapshift.store.taps import drop_taps, read_taps
from tapshift.store.untraced import read_untraced
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.overlap import (
    as_claims,
    claimed,
    comparable,
    overlaps,
    shares_network,
)
from tapshift.stream.ledger.refusals import NO_STOP, OverlapError, first_clash

_INTERVALS_AT_ONCE = 1000  # More take fewer statements, and more memory.
_RIDERS = pl.sum_horizontal(MEASURES)

Lost = Mapping[str, pl.Series]  # For each measure, the rows that lose it.


@dataclass
class Replacer:
    """`forced` lets claims displace taps, and counts of which they may cover only a part.
    `others` is the user's word that rows without a stop are other riders than those with one."""

    fold: Fold
    load: int
    forced: bool = False
    others: bool = False
    beside_counts: bool = False  # Whether taps at other stops are left in the times of counts.
    partly: set[int] = field(default_factory=set)  # Loads that lost taps at only some stops.

    def clear(self, claims: pl.DataFrame) -> None:
        """Take out the stored riders that these intervals give anew.

        Claims have the columns of counts, with a null for each measure that they do not give.
        """
        self.fold.flush()
        transaction = self.fold.transaction
        stations, holed = read_stations(transaction), set(claimed_days(transaction))
        stored = {*read_days(transaction)["day"], *holed}.intersection(claims["day"].unique())
        for days in some_days(self.fold, stored):
            own = claims.filter(pl.col("day").is_in(days))
            holed |= self._clear_days(days, own, stations)
            guarding = own.filter(pl.col("day").is_in(list(holed)))
            write_claims(transaction, guarding, self.load, self.fold.now.date())

    def _clear_days(
        self, days: list[date], claims: pl.DataFrame, stations: Mapping[str, str]
    ) -> set[date]:
        """Return the days from which something was displaced."""
        transaction, calendar = self.fold.transaction, self.fold.calendar
        held = read_counts(transaction, days)
        old, new = comparable(held, claims.with_columns(load=self.load), stations)
        lost = superseded(old, new, calendar)
        kept, gone = parted(held, lost)
        if not self.forced:
            _refuse_loss(parted(old, lost)[1].filter(_RIDERS > 0), new, calendar)
        if not self.others:
            self._refuse_network(parted(old, lost)[0], new)
        taps = kept.filter("tapped")
        if not new["tapped"].any():
            self.beside_counts |= bool(overlaps(taps, new, calendar, ()).any())
        taps = taps.filter(pl.col("load").is_in(gone["load"].implode()))
        self.partly |= set(taps["load"].filter(overlaps(taps, new, calendar, ())))
        changed = set(gone["day"])
        if gone.height:
            rewrite_counts(transaction, days, kept, calendar)
            mark_displaced(transaction, gone["load"].unique().to_list())
            whole = gone.filter(~pl.col("tapped") | self._untraced(gone))
            write_displaced(
                transaction, whole, displaced_by=self.load, arrived=self.fold.now.date()
            )
        for day in days if held["tapped"].any() else ():
            if self._clear_taps(day, gone.filter("tapped", day=day), claims, stations):
                changed.add(day)
        return changed

    def _clear_taps(
        self, day: date, sums: pl.DataFrame, claims: pl.DataFrame, stations: Mapping[str, str]
    ) -> bool:
        """Set aside the taps behind the sums that went, and the spares that could follow them."""
        transaction, calendar, today = (
            self.fold.transaction,
            self.fold.calendar,
            self.fold.now.date(),
        )
        span = calendar.start_of(day), calendar.end_of(day)
        spares = read_spares(transaction, "spare_taps", *span).filter(
            pl.col("displaced_by").is_null()
        )
        spares = claimed_taps(spares, claims.filter(day=day), calendar, stations)
        displace_spares(transaction, "spare_taps", spares, self.load, today)
        if sums.height:
            taps = read_taps(transaction, *span)
            own = as_claims(taps, calendar)
            # A tap for no riders adds to neither measure, and goes with its stop's entries.
            own = own.with_columns(entries=pl.when(pl.col("exits").is_null()).then(1))
            behind, key = pl.repeat(False, own.height, eager=True), ("load", *PLACES)
            for name in MEASURES:
                theirs = sums.filter(pl.col(name) > 0)
                behind |= own[name].is_not_null() & overlaps(own, theirs, calendar, key)
            drop_taps(transaction, taps.filter(behind))
            traced = taps.filter(behind & ~self._untraced(own))
            write_displaced_taps(transaction, traced, self.load, today)
            self.fold.forget()
        return bool(spares.height or sums.height)

    def _untraced(self, rows: pl.DataFrame) -> pl.Series:
        """Whether each row lies where its load has taps that are known only by their sums."""
        ends = read_untraced(self.fold.transaction).group_by("day", "load").agg(pl.max("until"))
        joined = rows.join(ends, on=["day", "load"], how="left", maintain_order="left")
        return (joined["time"] < joined["until"]).fill_null(False)

    def _refuse_network(self, left: pl.DataFrame, new: pl.DataFrame) -> None:
        """Whatever names no stop is not displaced by what does, nor the other way round."""
        calendar, left = self.fold.calendar, left.filter(pl.col("load") != self.load)
        if self.forced:  # Putting a stop right leaves the unlocated taps beside it.
            left = left.filter(~pl.col("tapped") | pl.col("stop").is_not_null())
        if new["tapped"].any():  # Taps are guarded one by one, as they are counted.
            return
        clashes = new.filter(shares_network(new, left, calendar))
        if clashes.height:
            what = "its counts overlap stored riders, and one of the two names no stop"
            raise OverlapError(f"{what}, {first_clash(clashes, calendar)}", NO_STOP)


def superseded(held: pl.DataFrame, claims: pl.DataFrame, calendar: Calendar) -> Lost:
    return {
        name: claimed(held, claims.filter(pl.col(name).is_not_null()), calendar)
        for name in MEASURES
    }


def parted(rows: pl.DataFrame, lost: Lost) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What is left of the rows, and what goes. A row that is left empty goes whole."""
    touched = pl.select(pl.any_horizontal(*lost.values())).to_series()
    kept = rows.with_columns(pl.col(name) * ~lost[name] for name in MEASURES)
    gone = rows.with_columns(pl.col(name) * lost[name] for name in MEASURES)
    emptied = touched & (kept.select(_RIDERS).to_series() == 0)
    return kept.filter(~emptied), gone.filter(emptied | (_RIDERS > 0))


def claimed_taps(
    taps: pl.DataFrame, claims: pl.DataFrame, calendar: Calendar, stations: Mapping[str, str]
) -> pl.DataFrame:
    if taps.is_empty():
        return taps
    own, claims = comparable(as_claims(taps, calendar), claims, stations)
    lost = superseded(own, claims, calendar)
    return taps.filter(pl.any_horizontal((taps[name] > 0) & lost[name] for name in MEASURES))


def some_days(fold: Fold, days: Iterable[date]) -> Iterator[list[date]]:
    """The days in order, as many at a time as are comfortable in memory."""
    minutes = dict(read_days(fold.transaction).select("day", "minutes").rows())
    weight, some = 0, []
    for day in sorted(days):
        some.append(day)
        weight += DAY_MINUTES // minutes.get(day, DAY_MINUTES)
        if weight >= _INTERVALS_AT_ONCE:
            yield some
            weight, some = 0, []
    if some:
        yield some


def _refuse_loss(losing: pl.DataFrame, new: pl.DataFrame, calendar: Calendar) -> None:
    """A new count says all about a stored one only if it spans that one's whole interval."""
    if losing["tapped"].any():
        where = first_clash(losing.filter("tapped"), calendar)
        raise OverlapError(f"its counts overlap stored taps, {where}")
    for (minutes,), rows in new.group_by("minutes"):
        longer = losing.filter(pl.lit(minutes) % pl.col("minutes") > 0)
        longer = longer.filter(overlaps(longer, rows, calendar))
        if not longer.is_empty():
            where = first_clash(longer, calendar)
            raise OverlapError(f"its counts overlap stored counts for longer intervals, {where}")
