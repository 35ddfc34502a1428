"""Each day's baseline, made from the days before it and kept until they change."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

import numpy as np
import polars as pl

from tapshift.arrays import Mask
from tapshift.batch.baseline.calibration import PastDays, Timetable, calibrate
from tapshift.batch.baseline.expected import DAYS_TO_LEARN, HISTORY_DAYS
from tapshift.batch.baseline.past import Expectation
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.store.database import Database
from tapshift.store.days import Days
from tapshift.store.history import History
from tapshift.store.incidents import count_changes, read_accepted_ids
from tapshift.store.plans import read_plans
from tapshift.store.recent import RecentCounts
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.watchlist import Watchlist
from tapshift.stream.expectations import Basis, Expectations, coarse_minutes

# The days whose errors give the spread. More would be steadier, but slower to follow a season.
_PAST_DAYS, _PAST_DAYS_IF_DAILY = 28, 56
_PAST_CELLS = 11_000_000  # Bounds memory. A large network has fewer days, but more stops to learn.
_DAYS_FOR_A_SHAPE = 3  # With fewer days of five-minute counts, hourly ones are a better guide.
_HOLIDAYS_TO_KNOW_THEM = 2
_DAYS_KEPT = 4  # Today, a late mode's yesterday, and the days of an incident being looked into.


@dataclass
class BaselineCache:
    """One for each database, so that the job, the page and the metrics do the work once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    made: dict[date, tuple[object, DayBaseline | None]] = field(default_factory=dict)
    expectations: Expectations = field(default_factory=Expectations)
    counts: RecentCounts = field(default_factory=RecentCounts)


@dataclass(frozen=True)
class Baselines:
    """Safe to share between threads. `results` holds the incidents."""

    history: History
    results: Database
    cache: BaselineCache = field(default_factory=BaselineCache)

    def of(self, day: date) -> DayBaseline | None:
        """The baseline of a day, or None while there is too little to learn from."""
        days, cache = self.history.days(), self.cache
        known, minutes = days_to_learn_from(days, day), days.minutes(day)
        if len(known) < DAYS_TO_LEARN:
            return None
        with self.history.database.read() as reader:
            plans = read_plans(reader)
        with self.results.read() as reader:
            start = days.coverage.calendar.start_of(day)
            incidents = count_changes(reader, start), read_accepted_ids(reader)
        key = known.marks, known.coverage.calendar, minutes, plans, incidents
        with cache.lock:
            made = cache.made.pop(day, None)
            if made is None or made[0] != key:
                made = key, self._make(known, day, minutes)
            cache.made = dict([*cache.made.items(), (day, made)][-_DAYS_KEPT:])
            return made[1]

    def basis(self, day: date) -> Basis:
        start, minutes = self.history.calendar().start_of(day), self.history.days().minutes(day)
        return Basis.read(self.history, self.results, start, coarse_minutes(minutes))

    def expectations(self, basis: Basis, days: Sequence[date]) -> list[Expectation]:
        """The hourly means behind the baselines of some days, up to that of the basis."""
        with self.cache.lock:
            return list(self.cache.expectations.of(basis, days).values()) if days else []

    def _make(self, known: Days, day: date, minutes: int) -> DayBaseline | None:
        basis, calendar = self.basis(day), known.coverage.calendar
        learned_from = len(basis.marks)
        watchlist = Watchlist.of(
            basis.hierarchy, self.history.stops(), learned_from, daily=minutes == DAY_MINUTES
        )
        places = watchlist.places
        earlier, past_minutes = _past_days(known, minutes, len(places))
        expectations = self.cache.expectations.of(basis, [*earlier, day])
        expected = {one: made.at(places, basis.hierarchy) for one, made in expectations.items()}
        today = expected.pop(day)
        if not (expected and places):
            return None
        period = Period(min(expected), max(expected))
        observed = self.cache.counts.heard(self.history, watchlist.kinds, past_minutes, period)
        observed = observed.narrowed(places)
        past = PastDays.of(observed, basis.exclusions.untypical(observed), expected)
        intervals = calendar.intervals(basis.start, calendar.end_of(day), minutes)
        timetable = Timetable.of(intervals, minutes, past_minutes, calendar)
        learned = expectations[day].is_learned(places, basis.hierarchy)
        return DayBaseline(
            day,
            minutes,
            (*intervals["time"], calendar.end_of(day)),
            _groups(watchlist, past, today, learned, timetable),
            watchlist.geography,
            watchlist.kinds,
            _holiday(day, known, calendar),
        )


def days_to_learn_from(days: Days, day: date) -> Days:
    """The recent whole days with entries before a day, that are fine enough to forecast it from."""
    fine = pl.col("minutes") <= coarse_minutes(days.minutes(day))
    return days.whole().before(day, HISTORY_DAYS).where(fine, pl.col("entries") > 0)


def _past_days(known: Days, minutes: int, places: int) -> tuple[list[date], int]:
    """The days to learn shape and spread from, and the finest interval that enough of them have."""
    calendar, daily = known.coverage.calendar, minutes == DAY_MINUTES
    recent = known.frame.tail(_PAST_DAYS_IF_DAILY if daily else _PAST_DAYS)
    if not daily:
        lengths = [calendar.end_of(day) - calendar.start_of(day) for day in recent["day"]]
        recent = recent.filter(pl.Series([length == timedelta(days=1) for length in lengths]))
    choices = sorted({minutes, *(math.lcm(minutes, stored) for stored in recent["minutes"])})
    for choice in [*choices, coarse_minutes(minutes)]:
        fine = recent.filter(choice % pl.col("minutes") == 0)
        if fine.height >= _DAYS_FOR_A_SHAPE:
            break
    affordable = _PAST_CELLS // (max(places, 1) * DAY_MINUTES // choice)
    return fine["day"].tail(max(affordable, DAYS_TO_LEARN)).to_list(), choice


def _holiday(
    day: date, known: Days, calendar: Calendar
) -> Literal["familiar", "unfamiliar"] | None:
    if not calendar.holiday(day):
        return None
    seen = sum(bool(calendar.holiday(one)) for one in known.frame["day"])
    return "familiar" if seen >= _HOLIDAYS_TO_KNOW_THEM else "unfamiliar"


def _groups(
    watchlist: Watchlist, past: PastDays, today: Grid, learned: Mask, timetable: Timetable
) -> tuple[ModeGroup, ...]:
    groups, first = [], 0
    for modes, places in watchlist.groups.items():
        columns = slice(first, first := first + len(places))
        counted = np.array([place in watchlist.counted for place in places])
        if counted.any():  # A route alone in its mix of modes would have no level to be judged by.
            baselines = calibrate(past.at(columns), today.values[:, columns], counted, timetable)
            groups.append(ModeGroup(modes, places, counted, learned[columns], *baselines))
    return tuple(groups)
