"""Which of a day's intervals have come due, and in what order they are judged."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.service.detection.counts import aligned, read_grid
from tapshift.service.detection.feeds import Graces
from tapshift.store.counts import FINE_MINUTES
from tapshift.store.history import History
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.outlook import Lane, Outlook
from tapshift.stream.detection.readings import Interval
from tapshift.stream.detection.silence import is_silent

_LOOK_BACK = timedelta(hours=3)
_LONGEST_CATCH_UP = timedelta(days=7)
_PATIENCE = timedelta(hours=1)


def look_back(minutes: int) -> timedelta:
    """How far back news can lie. Anything earlier is history, which a replay is for."""
    return _LOOK_BACK + 2 * timedelta(minutes=minutes)


def data_ends(days: pl.DataFrame, calendar: Calendar) -> datetime:
    """The end of the last interval with counts, from the rows of `History.days`."""
    day, minutes, newest = days.select("day", "minutes", "newest").row(-1)
    end: datetime = newest + timedelta(minutes=minutes)
    return calendar.end_of(day) if minutes == DAY_MINUTES else end.astimezone(UTC)


@dataclass(frozen=True)
class Step:
    due: datetime
    interval: Interval
    fed: bool  # Whether counts were owed, so that silence is a fault.


@dataclass(frozen=True)
class Schedule:
    """`counted_until` is as far as the live feed has been read; `newest` is the start of the last
    interval with counts. In a replay every lane is taken to have been live."""

    history: History
    graces: Graces
    now: datetime
    counted_until: datetime
    newest: datetime

    def earliest(self, minutes: int, *, live: bool) -> datetime:
        return self.now - (_LONGEST_CATCH_UP if live else look_back(minutes))

    def is_live(self, lane: Lane) -> bool:
        return self.history.horizon is not None or self.graces.is_live(lane.modes)

    def steps(self, detector: Detector, outlook: Outlook) -> list[Step]:
        """In the order that they came due, which is how a service that kept up judged them."""
        rows = [self._due_rows(detector, outlook, lane) for lane in outlook.lanes]
        if not any(rows):
            return []
        first, last = min(due.start for due in rows if due), max(due.stop for due in rows if due)
        span = outlook.edges[first], outlook.edges[last]
        grid = read_grid(self.history, outlook.pools, outlook.minutes, *span)
        steps = []
        for lane, due in zip(outlook.lanes, rows, strict=True):
            observed = aligned(grid.values, grid.stops, lane.places).astype(np.float64)
            intervals = [Interval(outlook, lane, row, observed[row - first]) for row in due]
            while intervals and self._awaited(intervals[-1]):
                intervals.pop()
            grace = self.graces.of(lane.modes)
            steps += [Step(one.end + grace, one, self._owed(one)) for one in intervals]
        return sorted(steps, key=lambda step: step.due)

    def _due_rows(self, detector: Detector, outlook: Outlook, lane: Lane) -> range:
        earliest = self.earliest(outlook.minutes, live=self.is_live(lane))
        after = max(detector.cursor_of(lane), earliest)
        until = self.counted_until - self.graces.of(lane.modes)
        return range(
            max(bisect_right(outlook.edges, after), 1) - 1, bisect_right(outlook.edges, until) - 1
        )

    def _owed(self, interval: Interval) -> bool:
        """The gap between the end of a loaded history and the first live taps is no fault."""
        first_tap = None if self.history.horizon else self.graces.first_tap
        return self.is_live(interval.lane) and (first_tap is None or first_tap < interval.end)

    def _awaited(self, interval: Interval) -> bool:
        """Whether an interval at the end of the data is empty only because its counts come in
        bulk: from files, at any time, or from a live feed of interval counts, soon."""
        outlook, lane = interval.outlook, interval.lane
        if self.history.horizon or self.newest >= outlook.edges[-1]:
            return False
        if not is_silent(lane, interval.row, interval.heard):
            return False
        if not self.is_live(lane):
            return True
        patience = _PATIENCE + 2 * self.graces.of(lane.modes)
        return outlook.minutes > FINE_MINUTES and self.counted_until - interval.end < patience
