"""Each day's baseline, made from the days before it and kept until they change."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Literal

import numpy as np
import polars as pl

from tapshift.arrays import TINY, Mask
from tapshift.batch.baseline.calibration import PastDays, Timetable, calibrate
from tapshift.batch.baseline.expected import DAYS_TO_LEARN, HISTORY_DAYS
from tapshift.batch.baseline.holidays import occasion_of
from tapshift.batch.baseline.past import Expectation
from tapshift.batch.baseline.precedents import YEAR_BACK, foretold
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.store.database import Database
from tapshift.store.days import Days
from tapshift.store.history import History
from tapshift.store.incidents import count_changes, read_judgements
from tapshift.store.plans import read_plans
from tapshift.store.recent import RecentCounts
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.watchlist import Watchlist
from tapshift.stream.expectations import Basis, Expectations, coarse_minutes

# The days whose errors give the spread. More would be steadier, but slower to follow a season.
_PAST_DAYS, _PAST_DAYS_IF_DAILY = 28, 56
_PAST_CELLS = 11_000_000  # Bounds memory. A large network has fewer days, but more stops to learn.
_DAYS_FOR_A_SHAPE = 3  # With fewer days of five-minute counts, hourly ones are a better guide.
_PLACES_FOR_A_NETWORK = 5  # With fewer, one closure is most of the level.
_HOLIDAYS_TO_KNOW_THEM = 2
_STILL_TO_JUDGE = timedelta(hours=2)  # The hour of an acceptance, and one whose taps may be late.
_DAYS_KEPT = 4  # Today, a late mode's yesterday, and the days of an incident being looked into.


@dataclass
class BaselineCache:
    """One for each database, so that the job, the page and the metrics do the work once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    made: dict[date, tuple[object, DayBaseline | None]] = field(default_factory=dict)
    expectations: Expectations = field(default_factory=Expectations)
    counts: RecentCounts = field(default_factory=RecentCounts)
    years: RecentCounts = field(default_factory=RecentCounts)


@dataclass(frozen=True)
class Baselines:
    """Safe to share between threads. `results` holds the incidents."""

    history: History
    results: Database
    cache: BaselineCache = field(default_factory=BaselineCache)
    unaccepted_from: datetime | None = None  # To see a day as it was before an acceptance.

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
            incidents = count_changes(reader, start), read_judgements(reader)
        key = known.marks, known.coverage.calendar, minutes, plans, incidents
        with cache.lock:
            made = cache.made.pop(day, None)
            if made is None or made[0] != key:
                made = key, self._make(known, day, minutes)
            cache.made = dict([*cache.made.items(), (day, made)][-_DAYS_KEPT:])
            return made[1]

    def basis(self, day: date) -> Basis:
        start, minutes = self.history.calendar().start_of(day), self.history.days().minutes(day)
        return Basis.read(
            self.history,
            self.results,
            start,
            coarse_minutes(minutes),
            "entries",
            self.unaccepted_from,
        )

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
        expectations[day] = _as_it_was_expected(expectations[day], basis)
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
        groups = _groups(watchlist, past, today, learned, timetable)
        if basis.days.first < day - timedelta(weeks=53):
            year = Period(day - YEAR_BACK, day - timedelta(days=1))
            daily = self.cache.years.heard(self.history, watchlist.kinds, DAY_MINUTES, year)
            daily = basis.days.masked(daily)
            groups = tuple(_with_last_year(group, daily, day) for group in groups)
        return DayBaseline(
            day,
            calendar.zone,
            minutes,
            (*intervals["time"], calendar.end_of(day)),
            groups,
            watchlist.geography,
            watchlist.kinds,
            _by_mode(expectations[day], basis, groups, intervals, timetable),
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
    if not calendar.holiday(day):  # Bridge days and the like are as hard to foresee.
        return "familiar" if occasion_of(day.toordinal(), calendar) else None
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
            beside_others = len(modes) > 1 and any((mode,) in watchlist.groups for mode in modes)
            is_network = not beside_others or int(counted.sum()) >= _PLACES_FOR_A_NETWORK
            groups.append(
                ModeGroup(modes, places, counted, learned[columns], *baselines, is_network)
            )
    return tuple(groups)


def _with_last_year(group: ModeGroup, daily: Grid, day: date) -> ModeGroup:
    each = daily.narrowed(group.places)
    whole = replace(each, values=each.values[:, group.counted].sum(axis=1, keepdims=True))
    return replace(
        group,
        each=group.each.widened(*foretold(each, day, group.each.expected.sum(axis=0))),
        whole=group.whole.widened(*foretold(whole, day, group.whole.expected.sum(axis=0))),
    )


def _as_it_was_expected(today: Expectation, basis: Basis) -> Expectation:
    """A change accepted in the course of a day leaves the hours before that as they were."""
    accepted = [one.updated_at for one in basis.exclusions.incidents if one.accepted]
    first = min((moment for moment in accepted if moment > basis.start), default=basis.start)
    hours = len(today.parts.between(None, first - _STILL_TO_JUDGE).values)
    if not hours or basis.minutes == DAY_MINUTES:
        return today
    before = replace(basis, incidents=[one.as_before(first) for one in basis.incidents])
    end = basis.calendar.end_of(basis.calendar.day_of(basis.start))
    earlier = before.past().expect(basis.start, end).parts.at(today.parts.stops)
    values = np.vstack([earlier[:hours], today.parts.values[hours:]])
    return replace(today, parts=replace(today.parts, values=values))


def _by_mode(
    today: Expectation,
    basis: Basis,
    groups: Sequence[ModeGroup],
    intervals: pl.DataFrame,
    timetable: Timetable,
) -> Grid | None:
    """Each mode's hourly riders, spread over the hour as the network's are."""
    if all(len(group.modes) == 1 for group in groups):
        return None
    modes = today.at(basis.hierarchy.places("mode"), basis.hierarchy)
    hourly, network = modes.values[timetable.hours], sum(one.whole.expected for one in groups)
    values = hourly * network / (hourly.sum(axis=1, keepdims=True) + TINY)
    return replace(modes, intervals=intervals, values=values)
