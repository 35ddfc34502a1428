"""Totals by day or month, up to two years ahead, each with an interval of its own.

The first week is the baseline's. The errors of a month, a line or the network are not sums of their
parts', so each interval is sized on forecasts of the same totals from earlier dates.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from tapshift.arrays import Indices, Singles
from tapshift.batch.baseline.closures import open_shares
from tapshift.batch.baseline.exclusions import span_mask
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.batch.baseline.past import Past
from tapshift.batch.baseline.seasons import DAYS_FOR_A_YEAR, Year, year_ahead
from tapshift.batch.forecasting.far_intervals import Errors, relative_spread
from tapshift.batch.forecasting.horizon import Every
from tapshift.batch.forecasting.result import Forecast
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid, first_rows
from tapshift.places import Place, SeriesKind

_YEAR = 364
_TRIED_APART, _MOST_TRIALS = 91, 8  # Days between hindcasts. More of them cost time at every place.
_TRIAL_CELLS = 30_000_000  # A large network has fewer hindcasts, but more places to learn from.
_LEAST_DAYS = 14
_UPHEAVAL = 0.35  # In logs, of a week's riders in all. Lower would overlook a hard winter.
_HARDLY_CLOSED = 0.9  # A day with more of it open is learned from, or night works would hide all.


@dataclass(frozen=True)
class Totals:
    """The service days in [start, end), from a `past` of whole days. The `recent` past may have
    hours, which say more of events and closures."""

    past: Past
    recent: Past
    start: datetime
    end: datetime

    def of(self, kind: SeriesKind, every: Every, first_week: Forecast | None) -> Forecast:
        """`first_week` has the day totals of the same kind of place, for the first days."""
        places, intervals = self.past.places(kind), self.at_parts.intervals
        ids = tuple(Place.parse(place).id for place in places)
        sharers = self._sharers if kind in self._hierarchy.sharers else None
        mean = self.past.summed_as_planned(
            self.at_parts, places, sharers, self.recent.sharers
        ).values
        is_part = np.isin(places, self.at_parts.stops)
        median = np.where(is_part, self._median.at(places), mean)
        week = first_week and first_week.at(ids)
        if week:
            mean[: len(week.mean)], median[: len(week.mean)] = week.mean, week.median
        periods = _periods(intervals, every)
        if every == "month":
            median = mean = np.add.reduceat(mean, periods)
        counts = (
            self.past.sharers.narrowed(places) if sharers and self.past.sharers else self._counts
        )
        tried = [
            self._errors(*trial, places, every, summed=not sharers) for trial in _trials(counts)
        ]
        leads = self._leads[periods] + np.diff(periods, append=intervals.height) / 2
        unseasoned = np.add.reduceat(~self._year.seasoned[self._leads], periods, dtype=np.float32)
        unseasoned /= np.diff(periods, append=intervals.height)
        lower, upper = relative_spread(tried, leads, unseasoned, median, by_month=every == "month")
        methods = np.where(mean.any(axis=0), "seasonal" if self.seasoned else "no season", "closed")
        totals = Forecast(
            intervals[periods], ids, mean, median.round(), lower, upper, tuple(methods.tolist())
        )
        if week and every == "day":
            lower[: len(week.mean)], upper[: len(week.mean)] = week.lower, week.upper
        return totals

    @property
    def seasoned(self) -> bool:
        """Whether a whole year has been seen."""
        return self._counts.days_with_data() >= DAYS_FOR_A_YEAR

    @property
    def _hierarchy(self) -> Hierarchy:
        return self.past.exclusions.hierarchy

    def _errors(
        self, truth: Grid, year: Year, places: Sequence[str], every: Every, *, summed: bool
    ) -> Errors:
        periods = _periods(truth.intervals, every)
        known = np.isfinite(truth.values).any(axis=1, keepdims=True)
        # A planned closure is forecast as one, so it is no error.
        seen = np.where(np.isnan(truth.values), year.mean, truth.values)
        if self.seasoned:  # No range allows for a lockdown, and one that tried would say nothing.
            weekly = (
                np.convolve((x * known).sum(axis=1), np.ones(7))[3:-3] for x in (seen, year.mean)
            )
            known &= abs(np.subtract(*map(np.log1p, weekly)))[:, None] < _UPHEAVAL
        grids = [replace(truth, values=riders * known) for riders in (seen, year.mean)]
        grids = [self._hierarchy.summed(grid, places) for grid in grids] if summed else grids
        seen, forecast = (np.add.reduceat(grid.values, periods) for grid in grids)
        return Errors(periods + np.diff(periods, append=len(truth.values)) / 2, seen, forecast)

    def _open(self, like: Grid, sharers: Grid | None = None) -> Singles:
        hours = self.recent.parts if like.stops == self.past.parts.stops else self.recent.sharers
        return open_shares(like, self.past.plans, self._hierarchy, sharers, hours)

    def _without_closures(self, counts: Grid) -> Grid:
        return replace(
            counts, values=np.where(self._open(counts) < _HARDLY_CLOSED, np.nan, counts.values)
        )

    @cached_property
    def _counts(self) -> Grid:
        return self._without_closures(self.past.parts)

    @cached_property
    def _sharers(self) -> Grid | None:
        if self.past.sharers is None:
            return None
        year = year_ahead(self._without_closures(self.past.sharers), int(self._leads[-1]) + 1)
        return replace(self.past.sharers, intervals=self._ahead, values=year.mean[self._leads])

    @cached_property
    def _leads(self) -> Indices:
        """For each day forecast, how many lie between it and the counts."""
        days = self._ahead["day"].to_physical().to_numpy()
        last = (self.past.parts.intervals["day"][-1] - date(1970, 1, 1)).days
        return np.asarray(days - last - 1, np.intp)

    @cached_property
    def _ahead(self) -> pl.DataFrame:
        return self.past.parts.calendar.intervals(self.start, self.end, DAY_MINUTES)

    @cached_property
    def _year(self) -> Year:
        return year_ahead(self._counts, int(self._leads[-1]) + 1)

    @cached_property
    def at_parts(self) -> Grid:
        """Each day's mean."""
        return self._as_planned(self._year.mean)

    @cached_property
    def _median(self) -> Grid:
        return self._as_planned(self._year.median)

    @cached_property
    def _listed(self) -> Grid:
        """The venues' riders for as long as their events are listed, and NaN after that. They are
        their quiet days', learned since the list began, with each event's crowd."""
        events, counts = self.recent.events, self._counts
        intervals = counts.calendar.intervals(self.start, self.end, events.history.minutes)
        listed = events.ahead(intervals)
        known = np.isin(listed.crowds.venues, counts.stops)
        tried = np.flatnonzero((listed.under_way & ~listed.untried).any(axis=0) & known)
        venues = tuple(listed.crowds.venues[column] for column in tried)
        riders = listed.crowds.by_day(intervals).draws[..., tried].mean(axis=0)
        if venues:
            quiet = replace(events.history, values=events.history.values - events.past.values)
            quiet = Grid.joined([quiet.narrowed(venues).daily()], *self._span)
            first = {one: min(x.start for x in events.plans if one in x.places) for one in venues}
            remembered = events.history.intervals["time"][0] + timedelta(days=1)
            spans = [(self._span[0], max(first[one], remembered), [one]) for one in venues]
            values = counts.values.copy()
            columns = [counts.columns[venue] for venue in venues]
            values[:, columns] = np.where(np.isnan(values[:, columns]), np.nan, quiet.at(venues))
            values[span_mask(counts, spans)] = np.nan
            year = year_ahead(replace(counts, values=values), int(self._leads[-1]) + 1)
            riders += year.median[self._leads][:, columns]
        days = np.logical_or.reduceat(listed.under_way[:, tried], _periods(intervals, "day"))
        values = np.where(np.logical_or.accumulate(days[::-1])[::-1], riders.clip(0), np.nan)
        return replace(counts, intervals=self._ahead, stops=venues, values=values)

    @property
    def _span(self) -> tuple[datetime, datetime]:
        days = self.past.parts.intervals
        return days["time"][0], self.past.parts.calendar.end_of(days["day"][-1])

    def _as_planned(self, riders: Singles) -> Grid:
        parts, listed, values = self.past.parts, self._listed, riders[self._leads]
        columns = [parts.columns[venue] for venue in listed.stops]
        values[:, columns] = np.where(np.isnan(listed.values), values[:, columns], listed.values)
        grid = replace(parts, intervals=self._ahead, values=values)
        sharers = self._sharers if self.past.closes_lines(self.start, self.end) else None
        return replace(grid, values=values * self._open(grid, sharers))


def _trials(counts: Grid) -> Iterator[tuple[Grid, Year]]:
    """With a year before them if that can be had, since the real forecast has it then."""
    days, times = len(counts.values), counts.intervals["time"]
    origins = list(range(days - _TRIED_APART, _YEAR, -_TRIED_APART))
    origins = origins or [days * share // 8 for share in (7, 6, 4) if days >= 2 * _LEAST_DAYS]
    affordable = max(_TRIAL_CELLS // counts.values.size, 2)
    for origin in origins[:_MOST_TRIALS][::-1][:: math.ceil(_MOST_TRIALS / affordable)]:
        truth = counts.between(times[origin], times[origin] + timedelta(days=_YEAR))
        before = counts.between(None, times[origin])
        if (before.values > 0).any(axis=1).sum() >= _LEAST_DAYS:
            yield truth, year_ahead(before, len(truth.values))


def _periods(intervals: pl.DataFrame, every: Every) -> Indices:
    """The first row of each."""
    days = intervals["day"].dt.truncate("1mo") if every == "month" else intervals["day"]
    return first_rows(days)
