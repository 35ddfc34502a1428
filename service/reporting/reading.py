"""Days of riders for a report: those counted, and those that the baseline expected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import NETWORK, UNASSIGNED, Place, SeriesKind, place_texts
from tapshift.service.workspace import Workspace
from tapshift.store.database import Database
from tapshift.store.days import Days
from tapshift.stream.detection.baselines import Baselines, days_to_learn_from
from tapshift.stream.expectations import coarse_minutes

KINDS: tuple[SeriesKind, ...] = ("network", "mode", "line", "route", "stop")

_DAYS_AT_ONCE = 35  # More would read the past less often, and hold more of it in memory.


@dataclass(frozen=True)
class Reading:
    workspace: Workspace
    results: Database  # It holds the incidents.

    @cached_property
    def calendar(self) -> Calendar:
        return self.workspace.history.calendar()

    @cached_property
    def whole(self) -> Days:
        return self.workspace.whole_days("entries")

    def totals(self, period: Period) -> pl.DataFrame:
        """Rows of `place` and `riders`: all that were counted, also on days that are not whole."""

        def sums(kind: SeriesKind) -> pl.DataFrame:
            place = pl.col("place") if kind == "stop" else pl.col("place").fill_null(UNASSIGNED)
            rows = self.workspace.history.counts(kind, DAY_MINUTES, period)
            return rows.group_by(place=place_texts(kind, place)).agg(riders=pl.sum("entries"))

        return pl.concat(map(sums, KINDS)).drop_nulls()

    def observed(self, period: Period, places: Sequence[str]) -> Grid:
        """By day, and missing on those that are not whole."""
        kinds = sorted({*KINDS, *(Place.parse(place).kind for place in places)})
        heard = self.workspace.history.heard(kinds, DAY_MINUTES, *self._span(period))
        return self._on(self.whole, heard.narrowed(places))

    def hourly(self, period: Period) -> Grid:
        heard = self.workspace.history.heard(["network"], HOUR_MINUTES, *self._span(period))
        days = self.whole.where(pl.col("minutes") <= HOUR_MINUTES)
        return self._on(days, heard.narrowed([NETWORK]))

    def expected(self, observed: Grid) -> Grid:
        """As of the start of each day, which is what alerts judged it by."""
        workspace, days = self.workspace, self.workspace.history.days()
        rows = {day: row for row, day in enumerate(observed.intervals["day"])}
        judged: list[date] = [
            day
            for day in days.frame["day"]
            if day in rows and len(days_to_learn_from(days, day)) >= DAYS_TO_LEARN
        ]

        def batch(day: date) -> tuple[int, int]:
            return rows[day] // _DAYS_AT_ONCE, coarse_minutes(days.minutes(day))

        values = np.full(observed.values.shape, np.nan, np.float32)
        # A cache of its own, so that looking back pushes none of today's work out.
        baselines = Baselines(workspace.history, self.results, hindsight=True)
        for some in (list(group) for _, group in groupby(judged, batch)):
            basis = baselines.basis(some[-1])
            for day, made in zip(some, baselines.expectations(basis, some), strict=True):
                then = basis.on(day).as_it_was_expected(made)
                values[rows[day]] = then.at(observed.stops, basis.hierarchy).by_day()[0]
            workspace.progress("Working out what was expected", rows[some[-1]] + 1, len(rows))
        return replace(observed, values=values)

    def _span(self, period: Period) -> tuple[datetime, datetime]:
        return self.calendar.start_of(period.first), self.calendar.end_of(period.last)

    @staticmethod
    def _on(days: Days, grid: Grid) -> Grid:
        return grid.only_where(grid.intervals["day"].is_in(days.frame["day"].implode()).to_numpy())
