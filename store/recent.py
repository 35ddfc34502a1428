"""Windows of past days that move on, for jobs that ask for much the same days again."""

from dataclasses import dataclass, field
from datetime import date

import polars as pl

from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import Measure, SeriesKind
from tapshift.store.history import History

_WINDOWS_KEPT = 2  # One for the parts and one for the routes.


@dataclass(frozen=True)
class _Window:
    grid: Grid
    period: Period
    revisions: dict[date, int]


@dataclass
class RecentCounts:
    """Each read takes over the unchanged days of the last one of its kinds and interval."""

    measure: Measure = "entries"
    _windows: dict[tuple[tuple[SeriesKind, ...], int], _Window] = field(default_factory=dict)

    def heard(
        self, history: History, kinds: tuple[SeriesKind, ...], minutes: int, period: Period
    ) -> Grid:
        """As `History.heard`, for days that are over."""
        calendar, kept = history.calendar(), self._windows.pop((kinds, minutes), None)
        days = history.days().where(pl.col("day").is_between(period.first, period.last))
        revisions = dict(days.frame.select("day", "revision").iter_rows())
        if kept is None or (kept.period, kept.revisions) != (period, revisions):
            parts, known = ([kept.grid], kept.revisions) if kept else ([], {})
            stale = [day for day in revisions if known.get(day) != revisions[day]] or [period.last]
            span = calendar.start_of(stale[0]), calendar.end_of(stale[-1])
            parts.append(history.heard(kinds, minutes, *span, self.measure))
            grid = Grid.joined(parts, calendar.start_of(period.first), calendar.end_of(period.last))
            kept = _Window(grid, period, revisions)
        self._windows = dict([*self._windows.items(), ((kinds, minutes), kept)][-_WINDOWS_KEPT:])
        return kept.grid
