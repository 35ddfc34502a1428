"""Each day's direct forecast, made from the days before it, and kept for the record."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from tapshift.batch.forecasting.direct import HISTORY_DAYS, expected_riders, history_days
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.service.detection.counts import PastCounts
from tapshift.service.detection.lessons import Lessons
from tapshift.store.history import History
from tapshift.stream.detection.outlook import Values

DAYS_TO_LEARN = 7


@dataclass(frozen=True)
class Expectation:
    """Mean riders by [hour, place], and the days of history behind each place."""

    places: tuple[str, ...]
    mean: Values
    days_learned: Values


def window_before(days: pl.DataFrame, day: date, length: int = HISTORY_DAYS) -> pl.DataFrame:
    return days.filter(pl.col("day").is_between(day - timedelta(days=length), day, "left"))


def fingerprint(days: pl.DataFrame) -> list[tuple[date, int, float]]:
    """Changes when a day's riders do by a percent or so, and not for every straggling tap."""
    return days.select("day", "minutes", (100 * pl.col("riders").log1p()).round()).rows()


@dataclass
class Expectations:
    counts: PastCounts
    _made: dict[date, tuple[object, Expectation | None]] = field(default_factory=dict)

    def read(
        self, history: History, known: pl.DataFrame, wanted: Sequence[date], lessons: Lessons
    ) -> dict[date, Expectation]:
        """An expectation for each wanted day that has some of the `known` days before it."""
        calendar, length = history.calendar(), timedelta(days=history_days(self.counts.minutes))
        marks, accepted = fingerprint(known), lessons.accepted
        stale = {}
        for day in wanted:
            window = marks[bisect_left(marks, (day - length,)) : bisect_left(marks, (day,))]
            end = calendar.end_of(day)
            new_normals = [one.id for one in accepted if one.resolved_at and one.resolved_at < end]
            key = window, new_normals, lessons.plans, calendar
            if self._made.get(day, (None,))[0] != key:
                stale[day] = key
        if stale:
            days = window_before(known, max(stale), (max(stale) - min(stale) + length).days)
            places = tuple(sorted(place for lane in lessons.lanes.values() for place in lane))
            past = self.counts.read(history, days, places) if days.height else None
            for day, key in stale.items():
                self._made[day] = key, _expect(past, day, lessons) if past else None
        self._made = {day: made for day, made in self._made.items() if day >= min(wanted)}
        return {day: made for day in wanted if (made := self._made[day][1])}


def _expect(past: Grid, day: date, lessons: Lessons) -> Expectation | None:
    calendar = past.calendar
    start, end = calendar.start_of(day), calendar.end_of(day)
    first = day - timedelta(days=history_days(past.minutes))
    past = past.between(calendar.start_of(first), start)
    past, hidden = lessons.known_for(start, end).normal_past(past, start)
    try:
        mean = expected_riders(past, start, end, exclude=hidden).values
    except NotEnoughDataError:
        return None
    opened = np.logical_or.accumulate(past.values > 0, axis=0)
    opened |= ~opened[-1:]  # A place with no riders at all is known to be closed.
    intervals = np.count_nonzero(opened & ~hidden & np.isfinite(past.values), axis=0)
    return Expectation(past.stops, mean, np.ceil(intervals / len(mean)))
