"""Totals by day or month, up to two years ahead, each with an interval of its own.

The first week is the baseline's. The errors of a month, a line or the network are not sums of their
parts', so each interval is sized on forecasts of the same totals from earlier dates.
"""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from tapshift.arrays import Indices, Singles
from tapshift.batch.baseline.closures import open_shares
from tapshift.batch.baseline.events import local_events
from tapshift.batch.baseline.exclusions import span_mask
from tapshift.batch.baseline.past import Past
from tapshift.batch.baseline.seasons import DAYS_FOR_A_YEAR, Year, year_ahead
from tapshift.batch.forecasting.far_intervals import Errors, relative_spread
from tapshift.batch.forecasting.horizon import Every
from tapshift.batch.forecasting.result import Forecast
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid
from tapshift.places import Place, SeriesKind

_YEAR = 364
_TRIED_APART, _MOST_TRIALS = 91, 8  # Days between hindcasts. More of them cost time at every place.
_TRIAL_CELLS = 30_000_000  # A large network has fewer hindcasts, but more places to learn from.
_LEAST_DAYS = 14


@dataclass(frozen=True)
class Totals:
    """The service days in [start, end), from a `past` of whole days."""

    past: Past
    start: datetime
    end: datetime

    def of(self, kind: SeriesKind, every: Every, first_week: Forecast | None) -> Forecast:
        """`first_week` has the day totals of the same kind of place, for the first days."""
        places, intervals = self.past.places(kind), self._mean.intervals
        ids = tuple(Place.parse(place).id for place in places)
        mean = self._summed(self._mean, places)
        is_part = np.isin(places, self._mean.stops)
        median = np.where(is_part, self._median.at(places), mean)
        week = first_week and first_week.at(ids)
        if week:
            mean[: len(week.mean)], median[: len(week.mean)] = week.mean, week.median
        periods = _periods(intervals, every)
        if every == "month":
            median = mean = np.add.reduceat(mean, periods)
        tried = [self._errors(*trial, places, every) for trial in self._trials]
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
        return int(np.isfinite(self._counts.values).any(axis=1).sum()) >= DAYS_FOR_A_YEAR

    def _summed(self, parts: Grid, places: tuple[str, ...]) -> Singles:
        return self.past.exclusions.hierarchy.summed(parts, places).values

    def _errors(self, truth: Grid, year: Year, places: tuple[str, ...], every: Every) -> Errors:
        periods = _periods(truth.intervals, every)
        known = np.isfinite(truth.values).any(axis=1, keepdims=True)
        # A planned closure is forecast as one, so it is no error.
        seen = np.where(np.isnan(truth.values), year.mean, truth.values)
        seen, forecast = (
            np.add.reduceat(self._summed(replace(truth, values=riders * known), places), periods)
            for riders in (seen, year.mean)
        )
        return Errors(periods + np.diff(periods, append=len(truth.values)) / 2, seen, forecast)

    @cached_property
    def _counts(self) -> Grid:
        parts, exclusions = self.past.parts, self.past.exclusions
        spans = [
            (x.start, x.end, x.places or None) for x in exclusions.plans if x.kind == "closure"
        ]
        return replace(parts, values=np.where(span_mask(parts, spans), np.nan, parts.values))

    @cached_property
    def _trials(self) -> list[tuple[Grid, Year]]:
        """With a year before them if that can be had, since the real forecast has it then."""
        counts = self._counts
        days, times = len(counts.values), counts.intervals["time"]
        origins = list(range(days - _TRIED_APART, _YEAR, -_TRIED_APART))
        origins = origins or [days * share // 8 for share in (7, 6, 4) if days >= 2 * _LEAST_DAYS]
        affordable = max(_TRIAL_CELLS // counts.values.size, 2)
        origins = origins[:_MOST_TRIALS][::-1][:: -(-_MOST_TRIALS // affordable)]
        trials = []
        for origin in origins:
            truth = counts.between(times[origin], times[origin] + timedelta(days=_YEAR))
            before = counts.between(None, times[origin])
            if (before.values > 0).any(axis=1).sum() >= _LEAST_DAYS:
                trials.append((truth, year_ahead(before, len(truth.values))))
        return trials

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
    def _mean(self) -> Grid:
        return self._as_planned(self._year.mean)

    @cached_property
    def _median(self) -> Grid:
        return self._as_planned(self._year.median)

    @cached_property
    def _listed(self) -> Grid:
        """The venues' riders for as long as their events are listed, and NaN after that. They are
        their quiet days', learned since the list began, with each event's crowd."""
        past, counts = self.past, self._counts
        listed = past.crowds(self._ahead)[1]
        tried = np.flatnonzero((listed.under_way & ~listed.untried).any(axis=0))
        venues = tuple(listed.crowds.venues[column] for column in tried)
        riders = listed.crowds.draws[..., tried].mean(axis=0)
        if venues and past.venues:
            events, known_from = local_events(past.plans), past.venues.intervals["time"][0]
            began = (min(one.start for one in events if place in one.places) for place in venues)
            unlisted = [
                (counts.intervals["time"][0], max(first, known_from), [place])
                for first, place in zip(began, venues, strict=True)
            ]
            unknown = span_mask(counts, unlisted) | np.isnan(counts.values)
            quiet = replace(counts, values=np.where(unknown, np.nan, past.quiet.values))
            year = year_ahead(quiet, int(self._leads[-1]) + 1)
            riders += replace(counts, values=year.median[self._leads]).at(venues)
        to_come = np.logical_or.accumulate(listed.under_way[::-1, tried])[::-1]
        values = np.where(to_come, riders.clip(0), np.nan)
        return replace(counts, intervals=self._ahead, stops=venues, values=values)

    def _as_planned(self, riders: Singles) -> Grid:
        past, listed, values = self.past, self._listed, riders[self._leads]
        columns = [past.parts.columns[venue] for venue in listed.stops]
        values[:, columns] = np.where(np.isnan(listed.values), values[:, columns], listed.values)
        grid = replace(past.parts, intervals=self._ahead, values=values)
        shares = open_shares(grid, past.plans, past.exclusions.hierarchy)
        return replace(grid, values=values * shares)


def _periods(intervals: pl.DataFrame, every: Every) -> Indices:
    """The first row of each."""
    days = intervals["day"].dt.truncate("1mo") if every == "month" else intervals["day"]
    return days.is_first_distinct().arg_true().to_numpy().astype(np.intp)
