"""The riders expected at each place of a grid, from its past."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Indices, Mask
from tapshift.batch.baseline.profile import forecast_profile
from tapshift.batch.baseline.table import Cells, DayTable
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import InputError
from tapshift.grid import Grid

HISTORY_DAYS = 70  # More would cost time and memory for days that count for little.
DAILY_HISTORY_DAYS = 400  # Daily counts are small enough to keep last year's holidays in view.
DAYS_TO_LEARN = 7  # Each weekday has then been seen.

_LATELY = 56  # Days. Enough for a route that runs only on Sundays to be learned.


def history_days(minutes: int) -> int:
    """How many days, up to the newest data, the baseline learns from."""
    return DAILY_HISTORY_DAYS if minutes == DAY_MINUTES else HISTORY_DAYS


@dataclass(frozen=True)
class ForecastInput:
    """The intervals to forecast, and all that may be known when they begin."""

    history: Grid
    table: DayTable
    intervals: pl.DataFrame
    cells: Cells
    lead: Indices  # For each interval, whole days since the data ended.

    @classmethod
    def of(cls, history: Grid, start: datetime, end: datetime, exclude: Mask | None) -> Self:
        if end <= start:
            raise InputError("a forecast must end after it starts")
        intervals = history.calendar.intervals(start, end, history.minutes)
        past = history.between(None, intervals["time"][0])
        table = DayTable.fold(past, exclude, history_days(history.minutes))
        cells = Cells.of(intervals, history.minutes, history.calendar)
        last_slot = np.flatnonzero(table.seen[-1].any(axis=1))[-1]
        lead = cells.days[cells.day] - table.days[-1] - (cells.slot <= last_slot)
        return cls(past, table, intervals, cells, lead.clip(0))

    def expected(self) -> Grid:
        history, mean = self.history, forecast_profile(self.table, self.cells).mean
        return Grid(self.intervals, history.stops, mean, history.minutes, history.calendar)

    def learned(self) -> Mask:
        """The places that are in use, and have run on enough days lately to be judged."""
        table = self.table
        ran = table.riders.any(axis=1) & table.in_use
        ran |= np.logical_or.accumulate(ran) & ~table.seen.any(axis=1)  # An excluded day counts.
        days = ran[table.days > table.days[-1] - _LATELY].sum(axis=0)
        learned: Mask = table.in_use[-1] & (days >= min(DAYS_TO_LEARN, len(table.days)))
        return learned


def expected_riders(
    history: Grid, start: datetime, end: datetime, *, exclude: Mask | None = None
) -> Grid:
    """The mean of each interval that overlaps [start, end), from the intervals before those.

    `exclude`, shaped like `history.values`, marks counts not to learn from.
    """
    return ForecastInput.of(history, start, end, exclude).expected()
