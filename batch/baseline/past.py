"""All that the baseline is learned from, and what it expects of every place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Mask, Singles
from tapshift.batch.baseline.closures import open_shares
from tapshift.batch.baseline.crowds import Crowds
from tapshift.batch.baseline.events import Events, Listed, local_events
from tapshift.batch.baseline.exclusions import Exclusions
from tapshift.batch.baseline.expected import HISTORY_DAYS, ForecastInput, expected_riders
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.batch.baseline.unlisted import Unlisted
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid
from tapshift.places import Place, SeriesKind
from tapshift.plans import Plan
from tapshift.stops import Stops

_SAMPLE = 300  # Places. Enough to size intervals by.
_WORTH_NARROWING = 0.3  # A smaller network is forecast whole, which gives its exact figures.


@dataclass(frozen=True)
class Expectation:
    """Mean riders at the `parts`, the crowds of `listed` events among them. `sharers` serve only
    to split the stops that they share."""

    parts: Grid
    sharers: Grid | None
    learned: Mask  # For each part.
    listed: Listed

    def at(self, places: Sequence[str], hierarchy: Hierarchy) -> Grid:
        return hierarchy.summed(self.parts, places, self.sharers)

    def events_at(self, places: Sequence[str], hierarchy: Hierarchy) -> tuple[Singles, Singles]:
        """By interval and place: the listed events' mean crowd, and the most that is usual."""
        crowds = self.listed.crowds
        grids = (
            replace(self.parts, stops=crowds.venues, values=riders)
            for riders in (crowds.draws.mean(axis=0), self.listed.most())
        )
        mean, most = (hierarchy.summed(grid, places).values for grid in grids)
        return mean, most

    def is_learned(self, places: Sequence[str], hierarchy: Hierarchy) -> Mask:
        """A route or a line is, once any of its parts is."""
        marks = replace(self.parts, values=self.learned[None].astype(np.float32))
        learned: Mask = hierarchy.summed(marks, places).values[0] > 0
        return learned


@dataclass(frozen=True)
class Past:
    """Counts at the `parts`, and at the routes or modes that share stops. `plans` include those
    to come, and `venues` has a longer history of the places where they list events."""

    parts: Grid
    sharers: Grid | None
    exclusions: Exclusions
    plans: Sequence[Plan] = ()
    venues: Grid | None = None

    @classmethod
    def of_stops(cls, history: Grid, start: datetime) -> Self:
        """Where nothing is known but each stop's counts, under its id."""
        parts = replace(history, stops=tuple(str(Place("stop", stop)) for stop in history.stops))
        columns = {"stop": history.stops, "route": None, "mode": None}
        service = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).with_columns(riders=1)
        hierarchy = Hierarchy.of(service, Stops())
        return cls(parts.between(None, start), None, Exclusions(start, (), (), hierarchy))

    def as_of(self, start: datetime) -> Self:
        """As things stood when an earlier service day began."""
        known, calendar = self.exclusions, self.parts.calendar
        then = Exclusions.known_at(start, calendar, known.incidents, known.plans, known.hierarchy)
        first = None if self.parts.minutes == DAY_MINUTES else start - timedelta(days=HISTORY_DAYS)
        parts, sharers = self.parts.between(first, start), self.sharers
        venues = self.venues and self.venues.between(None, start)
        return type(self)(
            parts, sharers and sharers.between(first, start), then, self.plans, venues
        )

    def around(self, places: Sequence[str]) -> Self:
        """Enough to forecast a few places of a large network: their parts, a sample of the others,
        and the sum of the rest, so that the network's riders stay as they were."""
        parts, hierarchy = self.parts, self.exclusions.hierarchy
        wanted = {part for place in places for part in hierarchy.shares_in(place) or [place]}
        wanted.update(parts.stops[:: max(len(parts.stops) // _SAMPLE, 1)])
        kept = np.array([part in wanted for part in parts.stops])
        if kept.mean() > _WORTH_NARROWING:
            return self
        rest = np.nansum(parts.values, axis=1, where=~kept, keepdims=True)
        rest[np.isnan(parts.values).all(axis=1)] = np.nan
        names = (*compress(parts.stops, kept), str(Place("zone", "the rest")))
        values = np.hstack([parts.values[:, kept], rest])
        return replace(self, parts=replace(parts, stops=names, values=values))

    def expect(self, start: datetime, end: datetime) -> Expectation:
        normal, hidden = self.exclusions.normal_past(self.quiet)
        given = ForecastInput.of(normal, start, end, hidden)
        listed = self.events.ahead(given.intervals)
        means = self.crowds(listed, given.intervals).added_to(given.expected())
        return Expectation(means, self.expected_sharers(start, end), given.learned(), listed)

    def places(self, kind: SeriesKind) -> tuple[str, ...]:
        stops = tuple(part for part in self.parts.stops if Place.parse(part).kind == "stop")
        return (stops if kind == "stop" else ()) + self.exclusions.hierarchy.places(kind)

    def expected_sharers(self, start: datetime, end: datetime) -> Grid | None:
        if self.sharers is None:
            return None
        normal, hidden = self.exclusions.normal_past(self.sharers)
        return expected_riders(normal, start, end, exclude=hidden)

    def summed_as_planned(
        self, means: Grid, places: Sequence[str], sharers: Grid | None, hours: Grid | None = None
    ) -> Grid:
        """The parts' `means` at other places. A closed route takes none of a stop that it shares.
        `hours` are the sharers' hourly counts, which say how much of a day a closure takes."""
        hierarchy = self.exclusions.hierarchy
        if sharers:
            shares = open_shares(sharers, self.plans, hierarchy, counts=hours)
            sharers = replace(sharers, values=sharers.values * shares)
        return hierarchy.summed(means, places, sharers)

    def closes_lines(self, start: datetime, end: datetime) -> bool:
        """Only then do the parts need to know how their routes share them."""
        return any(plan.lines and plan.bears_on(start, end) for plan in self.plans)

    @cached_property
    def quiet(self) -> Grid:
        """The counts at the parts, as they would have been without crowds."""
        counts, unlisted = self._without_events, self._unlisted
        return _less(counts, unlisted.past(counts)) if unlisted else counts

    def crowds(self, listed: Listed, intervals: pl.DataFrame) -> Crowds:
        """All the crowds to come, given those of the listed events."""
        if self._unlisted is None:
            return listed.crowds
        return listed.crowds + self._unlisted.ahead(intervals, self.parts, listed)

    @cached_property
    def events(self) -> Events:
        return Events(self.venues or self.parts.narrowed(()), local_events(self.plans))

    @cached_property
    def _without_events(self) -> Grid:
        return _less(self.parts, self.events.past) if self.venues else self.parts

    @cached_property
    def _unlisted(self) -> Unlisted | None:
        if self.parts.minutes == DAY_MINUTES:  # There a crowd looks like any other rise.
            return None
        untypical = self.exclusions.untypical(self.parts)
        return Unlisted.find(self._without_events, untypical)


def _less(counts: Grid, crowds: Grid) -> Grid:
    """`crowds` end with the counts, and may begin before or after them."""
    later = max(len(counts.values) - len(crowds.values), 0)
    riders = np.pad(np.nan_to_num(crowds.values[-len(counts.values) :]), ((later, 0), (0, 0)))
    taken = replace(crowds, values=riders)
    return replace(counts, values=(counts.values - taken.at(counts.stops)).clip(0))
