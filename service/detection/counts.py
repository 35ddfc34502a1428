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

_CELLS_A_READ = 1_500_000


def read_grid(
    history: History,
    pools: Sequence[PlaceKind],
    minutes: int,
    start: datetime,
    end: datetime,
    stops: tuple[str, ...] = (),
) -> Grid:
    """Entries in [start, end) at these stops, or all, and at each place of a kind in `pools`."""
    prefixes: dict[PlaceKind, str] = {"stop": "", **{kind: pool_prefix(kind) for kind in pools}}
    rows = pl.concat(
        history.counts(kind, minutes, start=start, end=end, only=() if prefix else stops).select(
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
    """Whole days at one interval. Each read takes over the unchanged days of the one before."""

    minutes: int
    pools: tuple[PlaceKind, ...]
    _kept: Grid | None = None
    _revisions: dict[date, int] = field(default_factory=dict)

    def read(self, history: History, days: pl.DataFrame, places: tuple[str, ...]) -> Grid:
        """The days given, as rows of `History.days`. Any between them are missing."""
        calendar = history.calendar()
        revisions: dict[date, int] = dict(days.select("day", "revision").iter_rows())
        stale = [day for day, new in revisions.items() if self._revisions.get(day) != new]
        parts = [self._kept] if self._kept else []
        days_a_read = max(1, _CELLS_A_READ // (len(places) * DAY_MINUTES // self.minutes))
        while stale:
            batch = [day for day in stale if (day - stale[0]).days < days_a_read]
            span = calendar.start_of(batch[0]), calendar.end_of(batch[-1])
            parts.append(read_grid(history, self.pools, self.minutes, *span))
            stale = stale[len(batch) :]

        start, end = calendar.start_of(min(revisions)), calendar.end_of(max(revisions))
        parts = [part for whole in parts if len((part := whole.between(start, end)).values)]
        intervals = pl.concat(part.intervals for part in parts).unique("time").sort("time")
        if intervals["day"].n_unique() <= (max(revisions) - min(revisions)).days:
            intervals = calendar.intervals(start, end, self.minutes)  # No part spans some gap.
        stops = tuple(sorted({stop for part in parts for stop in part.stops}))
        values = np.empty((intervals.height, len(stops)), np.float32)
        for part in parts:
            row = intervals["time"].search_sorted(part.intervals["time"].head(1), "left")[0]
            values[row : row + len(part.values)] = aligned(part.values, part.stops, stops)
        missing = ~intervals["day"].is_in(days["day"].implode()).to_numpy()
        values[missing] = np.nan
        self._kept = Grid(intervals, stops, values, self.minutes, calendar)
        self._revisions = revisions

        chosen = aligned(values, stops, places)
        chosen[missing] = np.nan
        return Grid(intervals, places, chosen, self.minutes, calendar)
