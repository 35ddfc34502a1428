"""Each day's direct forecast, made from the days before it, and kept for the record."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from tapshift.batch.forecasting.direct import HISTORY_DAYS, expected_riders, history_days
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.service.detection.counts import PastCounts, joined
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


def fingerprint(days: pl.DataFrame) -> Hashable:
    """Changes when a day's riders do by a percent or so, and not for every straggling tap."""
    rows = days.select("day", "minutes", "riders").iter_rows()
    return tuple((day, minutes, round(100 * math.log1p(riders))) for day, minutes, riders in rows)


@dataclass
class Expectations:
    counts: PastCounts
    _made: dict[date, tuple[Hashable, Expectation | None]] = field(default_factory=dict)

    def read(
        self, history: History, known: pl.DataFrame, wanted: Sequence[date], lessons: Lessons
    ) -> dict[date, Expectation]:
        """An expectation for each wanted day that has some of the `known` days before it."""
        calendar, length = history.calendar(), history_days(self.counts.minutes)
        stale = {}
        for day in wanted:
            then = lessons.known_for(calendar.start_of(day), calendar.end_of(day))
            accepted = [incident.id for incident in then.accepted]
            key = fingerprint(window_before(known, day, length)), accepted, lessons.plans, calendar
            if self._made.get(day, (None,))[0] != key:
                stale[day] = key, then
        if stale:
            span = (max(stale) - min(stale)).days + length
            places = tuple(sorted(place for lane in lessons.lanes.values() for place in lane))
            days = self.counts.read(history, window_before(known, max(stale), span), len(places))
            past = joined(days, places) if days else None
            for day, (key, then) in stale.items():
                self._made[day] = key, _expect(past, day, then) if past else None
        return {day: made for day in wanted if (made := self._made[day][1])}

    def forget_before(self, first: date) -> None:
        self._made = {day: made for day, made in self._made.items() if day >= first}
        self.counts.forget_before(first - timedelta(days=history_days(self.counts.minutes)))


def _expect(past: Grid, day: date, lessons: Lessons) -> Expectation | None:
    calendar = past.calendar
    start, end = calendar.start_of(day), calendar.end_of(day)
    first = day - timedelta(days=history_days(past.minutes))
    past = past.between(calendar.start_of(first), start)
    past, hidden = lessons.normal_past(past, start)
    try:
        mean = expected_riders(past, start, end, exclude=hidden).values
    except NotEnoughDataError:
        return None
    opened = np.logical_or.accumulate(past.values > 0, axis=0)
    opened |= ~opened[-1:]  # A place with no riders at all is known to be closed.
    intervals = np.count_nonzero(opened & ~hidden & np.isfinite(past.values), axis=0)
    return Expectation(past.stops, mean, np.ceil(intervals / len(mean)))
