"""Counts at the watched places, as dense arrays. Past days are read once and kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

import numpy as np
import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid
from tapshift.places import PlaceKind
from tapshift.service.detection.places import pool_prefix
from tapshift.store.history import History
from tapshift.stream.detection.outlook import Values

_CELLS_A_READ = 2_000_000


def read_grid(
    history: History, pools: Sequence[PlaceKind], minutes: int, start: datetime, end: datetime
) -> Grid:
    """Entries in [start, end) at every stop, and at every place of the kinds in `pools`."""
    prefixes: dict[PlaceKind, str] = {"stop": "", **{kind: pool_prefix(kind) for kind in pools}}
    rows = pl.concat(
        history.counts(kind, minutes, start=start, end=end).select(
            "time", stop=pl.lit(prefix) + pl.col("place"), count="entries"
        )
        for kind, prefix in prefixes.items()
    )
    grid = Grid.from_frame(rows, history.calendar(), minutes, start, end)
    return replace(grid, values=np.nan_to_num(grid.values, copy=False))


def aligned(values: Values, have: Sequence[str], want: Sequence[str], fill: float = 0) -> Values:
    """The columns for the places in `want`.

    >>> aligned(np.array([[1.0, 2.0]]), ["a", "b"], ["b", "new"]).tolist()
    [[2.0, 0.0]]
    """
    if have == want:
        return values
    column_of = {place: column for column, place in enumerate(have)}
    padded = np.concatenate([values, np.full((*values.shape[:-1], 1), fill, np.float32)], axis=-1)
    return np.take(padded, [column_of.get(place, -1) for place in want], axis=-1)


@dataclass
class PastCounts:
    """Whole days at one interval, each kept until its revision changes."""

    minutes: int
    pools: tuple[PlaceKind, ...]
    _days: dict[date, tuple[int, Grid]] = field(default_factory=dict)

    def read(self, history: History, days: pl.DataFrame, places: int) -> dict[date, Grid]:
        """A grid for each row of `History.days` given. `places` says roughly how wide they are."""
        revisions: dict[date, int] = dict(days.select("day", "revision").iter_rows())
        stale = [day for day, new in revisions.items() if self._days.get(day, (None,))[0] != new]
        days_a_read = max(1, _CELLS_A_READ // (places * DAY_MINUTES // self.minutes))
        calendar = history.calendar()
        while stale:
            batch = [day for day in stale if (day - stale[0]).days < days_a_read]
            span = calendar.start_of(batch[0]), calendar.end_of(batch[-1])
            grid = read_grid(history, self.pools, self.minutes, *span)
            for day in batch:
                one = grid.between(calendar.start_of(day), calendar.end_of(day))
                self._days[day] = revisions[day], one
            stale = stale[len(batch) :]
        return {day: self._days[day][1] for day in revisions}

    def forget_before(self, first: date) -> None:
        self._days = {day: kept for day, kept in self._days.items() if day >= first}


def joined(days: dict[date, Grid], places: tuple[str, ...]) -> Grid:
    """Days, in order, as one grid in which those left out are missing."""
    first = next(iter(days.values()))
    calendar = first.calendar
    span = calendar.start_of(min(days)), calendar.end_of(max(days))
    intervals = calendar.intervals(*span, first.minutes)
    values = np.full((intervals.height, len(places)), np.nan, np.float32)
    rows = intervals["day"].search_sorted(pl.Series(list(days)), "left")
    for row, grid in zip(rows, days.values(), strict=True):
        values[row : row + len(grid.values)] = aligned(grid.values, grid.stops, places)
    return Grid(intervals, places, values, first.minutes, calendar)
