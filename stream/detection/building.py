"""Building a day's baseline from its hourly means, its past errors and its precedents."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from tapshift.arrays import TINY, Mask
from tapshift.batch.baseline.calibration import PastDays, Timetable, calibrate
from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.batch.baseline.holidays import occasion_of
from tapshift.batch.baseline.past import Expectation
from tapshift.batch.baseline.precedents import YEAR_BACK, foretold
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import UNASSIGNED, Place
from tapshift.store.days import Days
from tapshift.store.recent import RecentCounts
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.categories import Mix
from tapshift.stream.detection.watchlist import Watchlist
from tapshift.stream.expectations import Basis, Expectations, coarse_minutes

# The days whose errors give the spread. More would be steadier, but slower to follow a season.
_PAST_DAYS, _PAST_DAYS_IF_DAILY = 28, 56
_PAST_CELLS = 11_000_000  # Bounds memory. A large network has fewer days, but more stops to learn.
_DAYS_FOR_A_SHAPE = 3  # With fewer days of five-minute counts, hourly ones are a better guide.
_PLACES_FOR_A_NETWORK = 5  # With fewer, one closure is most of the level.
_HOLIDAYS_TO_KNOW_THEM = 2
_REGULAR_SHARE = 0.7  # Of like days. A ticket that is used on fewer is an event's, and not missed.


@dataclass
class BaselineCache:
    """One for each database, so that the job, the page and the metrics do the work once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    made: dict[date, tuple[object, DayBaseline | None]] = field(default_factory=dict)
    expectations: Expectations = field(default_factory=Expectations)
    counts: RecentCounts = field(default_factory=RecentCounts)
    years: RecentCounts = field(default_factory=RecentCounts)

    @cached_property
    def exits(self) -> "BaselineCache":
        counts, years, means = (RecentCounts("exits") for _ in range(3))
        return BaselineCache(counts=counts, years=years, expectations=Expectations(_counts=means))


def build_baseline(
    basis: Basis, known: Days, minutes: int, cache: BaselineCache
) -> DayBaseline | None:
    """For the day that begins at the basis, in intervals of `minutes`. The spread is learned
    from the latest `known` days."""
    history, calendar = basis.history, basis.calendar
    day, learned_from = calendar.day_of(basis.start), len(basis.marks)
    watchlist = Watchlist.of(
        basis.hierarchy, history.stops(), learned_from, daily=minutes == DAY_MINUTES
    )
    if basis.measure == "exits":
        watchlist = replace(watchlist, categories=())
    places = watchlist.places
    earlier, past_minutes = _past_days(known, minutes, len(places))
    expectations = cache.expectations.of(basis, [*earlier, day])
    expectations[day] = basis.as_it_was_expected(expectations[day])
    expected = {one: made.at(places, basis.hierarchy) for one, made in expectations.items()}
    today = expected.pop(day)
    if not (expected and places):
        return None
    period = Period(min(expected), max(expected))
    observed = cache.counts.heard(history, watchlist.kinds, past_minutes, period)
    observed = observed.narrowed(places)
    past = PastDays.of(observed, basis.exclusions.untypical(observed), expected)
    intervals = calendar.intervals(basis.start, calendar.end_of(day), minutes)
    timetable = Timetable.of(intervals, minutes, past_minutes, calendar)
    learned = expectations[day].is_learned(places, basis.hierarchy)
    if expectations[day].listed.crowds.venues:
        crowd, most = expectations[day].events_at(places, basis.hierarchy)
        quiet = replace(today, values=(today.values - crowd).clip(0))
        groups = _groups(watchlist, past, quiet, learned, timetable)
        crowds = replace(today, values=crowd), replace(today, values=most)
        groups = tuple(_with_events(group, crowds, timetable) for group in groups)
    else:
        groups = _groups(watchlist, past, today, learned, timetable)
    if basis.days.first < day - timedelta(weeks=53):
        year = Period(day - YEAR_BACK, day - timedelta(days=1))
        daily = cache.years.heard(history, watchlist.kinds, DAY_MINUTES, year)
        daily = basis.days.masked(daily)
        groups = tuple(_with_last_year(group, daily, day) for group in groups)
    categories = next((group for group in groups if group.aspect == "categories"), None)
    groups = tuple(group for group in groups if group is not categories)
    measure: Literal["entries", "exits"] = "exits" if basis.measure == "exits" else "entries"
    return DayBaseline(
        day,
        calendar.zone,
        minutes,
        (*intervals["time"], calendar.end_of(day)),
        tuple(replace(group, aspect=measure) for group in groups),
        watchlist.geography,
        watchlist.kinds,
        _by_mode(expectations[day], basis, groups, intervals, timetable),
        _holiday(day, known, calendar),
        measure,
        categories,
        Mix.of(basis.hierarchy, today, categories.places, categories.each.expected)
        if categories
        else None,
    )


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
    if places := watchlist.categories:
        counted, modes = np.full(len(places), True), tuple(sorted(set().union(*watchlist.groups)))
        named = np.array([Place.parse(place).id != UNASSIGNED for place in places])
        alike = past.observed[past.kinds == timetable.kind][..., first:]
        named &= alike.any(axis=(1, 2)).sum(axis=0) >= _REGULAR_SHARE * len(alike)
        baselines = calibrate(
            past.at(slice(first, None)), today.values[:, first:], counted, timetable
        )
        groups.append(ModeGroup(modes, places, counted, named, *baselines, False, "categories"))
    return tuple(groups)


def _with_events(group: ModeGroup, crowds: tuple[Grid, Grid], timetable: Timetable) -> ModeGroup:
    """`crowds` are each hour's mean and most. A crowd leaves in a rush, so the most is not
    spread evenly."""
    mean, most = (grid.at(group.places)[timetable.hours] for grid in crowds)
    per_hour = np.bincount(timetable.hours)[timetable.hours, None]
    each = mean / per_hour, most / np.sqrt(per_hour)
    whole = (riders[:, group.counted].sum(axis=1, keepdims=True) for riders in each)
    return replace(group, each=group.each.with_crowds(*each), whole=group.whole.with_crowds(*whole))


def _with_last_year(group: ModeGroup, daily: Grid, day: date) -> ModeGroup:
    each = daily.narrowed(group.places)
    whole = replace(each, values=each.values[:, group.counted].sum(axis=1, keepdims=True))
    return replace(
        group,
        each=group.each.widened(*foretold(each, day, group.each.expected.sum(axis=0))),
        whole=group.whole.widened(
            *foretold(whole, day, group.whole.expected.sum(axis=0), feels_weather=True)
        ),
    )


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
