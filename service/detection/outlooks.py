"""Each day's outlook, made from the days before it and kept until they change."""

import math
import threading
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from tapshift.batch.forecasting.direct import history_days
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import PlaceKind
from tapshift.service.detection.counts import PastCounts, aligned
from tapshift.service.detection.expectations import (
    DAYS_TO_LEARN,
    Expectation,
    Expectations,
    fingerprint,
    window_before,
)
from tapshift.service.detection.lessons import Lessons
from tapshift.service.detection.places import Watchlist
from tapshift.service.workspace import Workspace
from tapshift.store.counts import FINE_MINUTES
from tapshift.store.database import Database
from tapshift.store.detection import read_accepted_ids, read_service
from tapshift.store.incidents import read_incidents
from tapshift.store.plans import read_plans
from tapshift.stream.detection.calibration import SUNDAY, WEEKDAY, Record, Timetable, calibrate
from tapshift.stream.detection.outlook import Flags, Lane, Outlook

_RECORD_DAYS = 28
_DAILY_RECORD_DAYS = 56
_RECORD_CELLS = 11_000_000  # A large network has a shorter record, and more stops to learn from.
_DAYS_FOR_A_SHAPE = 3
_HOLIDAYS_TO_KNOW_THEM = 2
_OUTLOOKS_KEPT = 4


def interval_minutes(days: pl.DataFrame, day: date) -> int:
    """The interval at which a day is judged: its own, or that of the last day with data."""
    stored: list[int] = days.filter(pl.col("day") <= day)["minutes"].tail(1).to_list()
    return max([FINE_MINUTES, *stored])


def days_to_learn_from(days: pl.DataFrame, day: date) -> pl.DataFrame:
    """The rows of `History.days` before a day that are fine enough to forecast it from."""
    coarsest = max(interval_minutes(days, day), HOUR_MINUTES)
    return days.filter(pl.col("day") < day, pl.col("minutes") <= coarsest)


@dataclass
class Outlooks:
    """Safe to share between threads."""

    _lock: threading.Lock = field(default_factory=threading.Lock)
    _made: dict[date, tuple[object, Outlook | None]] = field(default_factory=dict)
    _expectations: Expectations | None = None
    _counts: PastCounts | None = None

    def of(self, workspace: Workspace, days: pl.DataFrame, day: date) -> Outlook | None:
        """The outlook for a day, or None while there is too little to learn from."""
        known, minutes = days_to_learn_from(days, day), interval_minutes(days, day)
        recent = window_before(known, day)
        if recent.height < DAYS_TO_LEARN:
            return None
        calendar = workspace.history.calendar()
        with workspace.history.database.read() as reader:
            plans = tuple(read_plans(reader))
        with workspace.database.read() as reader:
            accepted = tuple(read_accepted_ids(reader))
        key = fingerprint(recent), minutes, calendar, plans, accepted
        with self._lock:
            made = self._made.pop(day, None)
            if made is None or made[0] != key:
                made = key, self._make(workspace, known, day, minutes)
            self._made = dict([*self._made.items(), (day, made)][-_OUTLOOKS_KEPT:])
            return made[1]

    def _make(
        self, workspace: Workspace, known: pl.DataFrame, day: date, minutes: int
    ) -> Outlook | None:
        history, calendar = workspace.history, workspace.history.calendar()
        watchlist, lessons = _read_network(workspace, window_before(known, day), minutes)
        places = tuple(place for lane in watchlist.lanes.values() for place in lane)
        if not places:
            return None
        recorded, record_minutes = _record_days(known, day, minutes, len(places), calendar)
        expectations, counts = self._stores(watchlist.pools, record_minutes)
        expected = expectations.read(history, known, [*recorded["day"], day], lessons)
        recorded = recorded.filter(pl.col("day").is_in(list(expected)))
        if day not in expected or recorded.is_empty():
            return None
        observed = counts.read(history, recorded, places)
        start, end = calendar.start_of(day), calendar.end_of(day)
        untypical = lessons.known_for(start, end).untypical(observed, start)
        record = _record(observed, untypical, {one: expected[one] for one in recorded["day"]})
        intervals = calendar.intervals(start, end, minutes)
        timetable = _timetable(intervals, minutes, record_minutes, calendar)
        lanes = _lanes(watchlist, record, expected[day], timetable)
        edges = (*intervals["time"], end)
        holiday = _holiday(day, known, calendar)
        return Outlook(
            day,
            minutes,
            edges,
            lanes,
            watchlist.geography,
            watchlist.pools,
            holiday,
            watchlist.coverage,
        )

    def _stores(
        self, pools: tuple[PlaceKind, ...], minutes: int
    ) -> tuple[Expectations, PastCounts]:
        counts, expectations = self._counts, self._expectations
        if not (counts and expectations and (counts.minutes, counts.pools) == (minutes, pools)):
            hourly = PastCounts(max(minutes, HOUR_MINUTES), pools)
            counts = self._counts = PastCounts(minutes, pools)
            expectations = self._expectations = Expectations(hourly)
        return expectations, counts


_SHARED: WeakKeyDictionary[Database, Outlooks] = WeakKeyDictionary()


def shared_outlooks(workspace: Workspace) -> Outlooks:
    """One for each database, so that the job, the page and the metrics do the work once."""
    return _SHARED.setdefault(workspace.database, Outlooks())


def _read_network(
    workspace: Workspace, recent: pl.DataFrame, minutes: int
) -> tuple[Watchlist, Lessons]:
    history, period = workspace.history, Period(recent["day"][0], recent["day"][-1])
    with history.database.read() as reader:
        service, plans = read_service(reader, period), read_plans(reader)
    earliest = history.calendar().start_of(period.first - timedelta(days=history_days(minutes)))
    with workspace.database.read() as reader:
        incidents = read_incidents(reader, active_after=earliest)
    watchlist = Watchlist.of(service, history.stops(), recent.height, daily=minutes == DAY_MINUTES)
    own = [incident for incident in incidents if incident.kind != "shift"]
    return watchlist, Lessons(own, plans, watchlist.lanes)


def _record_days(
    known: pl.DataFrame, day: date, minutes: int, places: int, calendar: Calendar
) -> tuple[pl.DataFrame, int]:
    """The days to learn shape and spread from, and the finest interval that enough of them have."""
    length = _DAILY_RECORD_DAYS if minutes == DAY_MINUTES else _RECORD_DAYS
    recent = window_before(known, day).tail(length)
    clocks_changed = [one for one in recent["day"] if _changes_clocks(one, calendar)]
    if minutes < DAY_MINUTES:
        recent = recent.filter(~pl.col("day").is_in(clocks_changed))
    choices = sorted({minutes, *(math.lcm(minutes, stored) for stored in recent["minutes"])})
    for choice in [*choices, max(minutes, HOUR_MINUTES)]:
        fine = recent.filter(choice % pl.col("minutes") == 0)
        if fine.height >= _DAYS_FOR_A_SHAPE:
            break
    affordable = _RECORD_CELLS // (places * DAY_MINUTES // choice)
    return fine.tail(max(affordable, DAYS_TO_LEARN)), choice


def _record(observed: Grid, untypical: Flags, expected: dict[date, Expectation]) -> Record:
    places, past = observed.stops, expected.values()
    rows = observed.intervals["day"].is_in(list(expected)).to_numpy()
    shape = len(expected), -1, len(places)
    seen = np.stack([aligned(one.days_learned, one.places, places) > 0 for one in past])
    return Record(
        np.array([_kind_of(day, observed.calendar) for day in expected]),
        np.stack([aligned(one.mean, one.places, places) for one in past]),
        observed.values[rows].reshape(shape),
        ~untypical[rows].reshape(shape) & seen[:, None, :],
    )


def _holiday(
    day: date, known: pl.DataFrame, calendar: Calendar
) -> Literal["familiar", "unfamiliar"] | None:
    if not calendar.holiday(day):
        return None
    seen = sum(bool(calendar.holiday(one)) for one in window_before(known, day)["day"])
    return "familiar" if seen >= _HOLIDAYS_TO_KNOW_THEM else "unfamiliar"


def _changes_clocks(day: date, calendar: Calendar) -> bool:
    return calendar.end_of(day) - calendar.start_of(day) != timedelta(days=1)


def _kind_of(day: date, calendar: Calendar) -> int:
    friday = 4
    return SUNDAY if calendar.holiday(day) else max(day.weekday() - friday, WEEKDAY)


def _timetable(
    intervals: pl.DataFrame, minutes: int, record_minutes: int, calendar: Calendar
) -> Timetable:
    into_day = (
        intervals["minute"].to_numpy().astype(np.intp) - calendar.day_starts_at * HOUR_MINUTES
    )
    hours = calendar.floor(pl.col("time"), max(minutes, HOUR_MINUTES)).rle_id()
    return Timetable(
        _kind_of(intervals["day"][0], calendar),
        intervals.select(hours).to_series().to_numpy().astype(np.intp),
        into_day % DAY_MINUTES // record_minutes,
        record_minutes // minutes,
    )


def _lanes(
    watchlist: Watchlist, record: Record, today: Expectation, timetable: Timetable
) -> tuple[Lane, ...]:
    lanes, first = [], 0
    for modes, places in watchlist.lanes.items():
        learned = aligned(today.days_learned, today.places, places) >= DAYS_TO_LEARN
        counted = np.array([place not in watchlist.repeats for place in places])
        counted = (counted if counted.any() else ~counted) & learned
        forecast = aligned(today.mean, today.places, places)
        norms = calibrate(
            record.of(slice(first, first + len(places))), forecast, counted, timetable
        )
        lanes.append(Lane(modes, places, counted, learned, *norms))
        first += len(places)
    return tuple(lanes)
