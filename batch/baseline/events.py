"""What each type of listed event adds at each place, learned from the earlier ones there.

An earlier crowd is laid over the event to come so that their starts and ends meet. Listed times
are rough, so it is also tried a little earlier and later.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.arrays import Floats, Mask, Singles
from tapshift.batch.baseline.crowds import DRAWS, Crowds, draw
from tapshift.batch.baseline.uneventful import Cube
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.plans import Plan

REMEMBERED = timedelta(days=400)  # So that a season's first game has last season's to go by.

_MARGIN = timedelta(hours=3)  # Longer catches a wrongly listed time, and leaves fewer quiet hours.
_HOUR = 3600
_ALL_DAY = 20  # Hours. An event so long was listed by its date.
_LIKE_EVENTS = 24  # More would reach back to other seasons for little gain.
_HALF_LIFE = 12.0  # In events.
_OTHER_TYPE, _OTHER_TIME, _OTHER_WEEKDAY, _OTHER_NAME = 0.02, 0.15, 0.5, 0.5  # What each says.
# Hours late, and the weight of each. The far ones matter once the counts speak for them.
_DELAYS = {0: 1, -0.2: 0.7, 0.2: 0.7, -1: 0.04, 1: 0.04, 2: 0.02}
_SIZES = {1: 1, 0.75: 0.2, 1.3: 0.2}  # A few earlier crowds understate how the next may differ.
_WILD = 5  # Times the median like event. A larger crowd is a wrong count or a once-only day.
_LARGEST_USUAL = 0.97  # Lower would page for a sell-out.
_MOST_RIDERS = 1e6  # In one interval at one place. More is a wrong count.


class Occurrence(NamedTuple):
    """One day of an event at one place, in seconds since the epoch."""

    start: float
    end: float
    clock: float  # Its start on the local clock, in hours.
    weekday: int
    type: str
    name: str
    day_starts: float

    @property
    def lasts_all_day(self) -> bool:
        return self.end - self.start > _ALL_DAY * _HOUR

    def is_same(self, other: "Occurrence") -> bool:
        """Two listings of one evening bring one crowd."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        return 2 * shared > min(self.end - self.start, other.end - other.start)


@dataclass(frozen=True)
class Listed:
    """The `crowds` of the events to come. By interval and venue, `under_way` marks those events
    with their margins, and `untried` those that have no earlier one to go by."""

    crowds: Crowds
    under_way: Mask
    untried: Mask

    def most(self) -> Singles:
        """The largest crowd that would be no news, allowing for an hour's delay either way."""
        high = np.quantile(self.crowds.draws, _LARGEST_USUAL, axis=0).clip(0)
        if len(high) > 1:
            high = sliding_window_view(np.pad(high, ((1, 1), (0, 0))), 3, axis=0).max(axis=-1)
        return np.where(self.untried, _MOST_RIDERS, high).astype(np.float32)

    def during(self, place: str) -> Mask:
        here = np.array([venue == place for venue in self.crowds.venues], np.bool_)
        return np.asarray(self.under_way[:, here].any(axis=1))


@dataclass(frozen=True)
class Events:
    """`history` has the counts of the places where `plans` list events."""

    history: Grid
    plans: Sequence[Plan]

    @cached_property
    def past(self) -> Grid:
        """The riders that the events added, by interval of the history. NaN is unknown."""
        values = np.where(self.history.values <= _MOST_RIDERS, self.history.values, np.nan)
        cube = Cube.of(replace(self.history, values=values))
        crowded = np.zeros(cube.riders.shape, np.bool_)
        crowded[cube.cells.day, cube.cells.slot] = self._at_once > 0
        return replace(self.history, values=cube.excess(crowded)[cube.cells.day, cube.cells.slot])

    def ahead(self, intervals: pl.DataFrame) -> Listed:
        edges = replace(self.history, intervals=intervals).edges()
        due = {
            column: events
            for column, place in enumerate(self.history.stops)
            if (events := [one for one in self._occurrences[place] if self._within(one, edges)])
        }
        draws = np.zeros((DRAWS, intervals.height, len(due)), np.float32)
        under_way, untried = np.zeros((2, *draws.shape[1:]), np.bool_)
        for venue, (column, events) in enumerate(due.items()):
            earlier = self._finished(column)
            for event in events:
                rows = self._rows(event, edges)
                under_way[rows, venue], untried[rows, venue] = True, not earlier
                if earlier:
                    own_edges = edges[rows.start : rows.stop + 1]
                    draws[:, rows, venue] += self._drawn(event, earlier, column, own_edges)
        venues = tuple(self.history.stops[column] for column in due)
        return Listed(Crowds(venues, draws), under_way, untried)

    def _drawn(
        self, event: Occurrence, earlier: list[Occurrence], column: int, edges: Floats
    ) -> Floats:
        weights = np.array([_likeness(event, other) for other in earlier], np.float64)
        alike = np.array([other.type == event.type for other in earlier])
        weights *= 0.5 ** (np.cumsum(alike[::-1])[::-1] / _HALF_LIFE)
        best = np.argsort(-weights)[:_LIKE_EVENTS]
        rows = self._rows(event, self._edges)
        counted = self._own[rows, column] if self._edges[-1] == edges[0] else np.empty(0)
        edges = np.append(self._edges[rows][: len(counted)], edges)
        delays = _DELAYS if self._margin else {0: 1}
        courses = np.array(
            [[self._laid(earlier[one], event, column, edges - late * _HOUR) for late in delays]
             for one in best]
        )  # fmt: skip
        sizes = abs(courses[:, 0]).sum(axis=1) + 1
        courses *= np.minimum(_WILD * np.median(sizes) / sizes, 1)[:, None, None]
        varied = np.multiply.outer(list(_SIZES), courses).reshape(-1, len(edges) - 1)
        odds = np.einsum("s,e,d->sed", list(_SIZES.values()), weights[best], list(delays.values()))
        seed = int(event.start) + column
        return draw(varied, odds.ravel(), counted.astype(np.float64), seed)[:, len(counted) :]

    def _laid(self, source: Occurrence, event: Occurrence, column: int, edges: Floats) -> Floats:
        """The riders of one event, between edges that are timed by another."""
        rows, far = self._rows(source, self._edges), 1e6
        total = np.append(0, np.cumsum(self._own[rows, column], dtype=np.float64))
        then, now = (
            [one.start - far, one.start, one.end, one.end + far] for one in (source, event)
        )
        if event.lasts_all_day != source.lasts_all_day:  # Then the time of day is all there is.
            then = [moment + source.day_starts - event.day_starts for moment in now]
        own_edges = self._edges[rows.start : rows.stop + 1]
        riders: Floats = np.diff(np.interp(np.interp(edges, now, then), own_edges, total))
        return riders

    def _finished(self, column: int) -> list[Occurrence]:
        """The events at a place whose riders were all counted, oldest first."""
        return [
            event
            for event in self._occurrences[self.history.stops[column]]
            if self._edges[0] <= event.start and event.end + self._margin / 3 <= self._edges[-1]
            if np.isfinite(self._own[self._rows(event, self._edges), column]).all()
        ]

    def _within(self, event: Occurrence, edges: Floats) -> bool:
        return bool(event.start - self._margin < edges[-1] and edges[0] < event.end + self._margin)

    def _rows(self, event: Occurrence, edges: Floats) -> slice:
        first = np.searchsorted(edges[1:], event.start - self._margin, "right")
        return slice(first, max(np.searchsorted(edges[:-1], event.end + self._margin), first))

    @property
    def _margin(self) -> float:
        return margin(self.history.minutes).total_seconds()

    @cached_property
    def _edges(self) -> Floats:
        return self.history.edges()

    @cached_property
    def _at_once(self) -> Singles:
        """How many events bear on each interval and place."""
        events = np.zeros_like(self.history.values)
        for column, place in enumerate(self.history.stops):
            for event in self._occurrences[place]:
                events[self._rows(event, self._edges), column] += 1
        return events

    @cached_property
    def _own(self) -> Singles:
        """Events at the same time share their riders."""
        own: Singles = self.past.values / self._at_once.clip(1)
        return own

    @cached_property
    def _occurrences(self) -> dict[str, list[Occurrence]]:
        calendar, daily = self.history.calendar, self.history.minutes == DAY_MINUTES
        days = ((day, plan) for plan in self.plans for day in _days_of(plan, calendar, daily))
        found: dict[str, list[Occurrence]] = {place: [] for place in self.history.stops}
        for event, plan in sorted(days, key=lambda pair: pair[0]):
            for own in (found[place] for place in plan.places if place in found):
                own += [] if own and own[-1].is_same(event) else [event]
        return found


def margin(minutes: int) -> timedelta:
    """How long before an event its riders come, and how long after it they leave."""
    return timedelta() if minutes == DAY_MINUTES else _MARGIN


def local_events(plans: Iterable[Plan]) -> list[Plan]:
    """The events whose crowds are learned. One across the whole network is only left out."""
    return [plan for plan in plans if plan.kind == "event" and plan.places]


def _days_of(plan: Plan, calendar: Calendar, daily: bool) -> Iterator[Occurrence]:
    """A festival is one event a day. In daily counts an evening belongs to the day it began on."""
    first, last = calendar.day_of(plan.start), calendar.day_of(plan.end - timedelta.resolution)
    brief = plan.end - plan.start < timedelta(days=1)
    for day in Period(first, first if brief else last).days():
        whole = calendar.start_of(day), calendar.end_of(day)
        own = max(plan.start, whole[0]), plan.end if brief else min(plan.end, whole[1])
        local = own[0].astimezone(calendar.zone)
        start, end = (edge.timestamp() for edge in (whole if daily else own))
        clock = local.hour + local.minute / 60
        yield Occurrence(
            start, end, clock, day.weekday(), plan.type.casefold(), plan.note, whole[0].timestamp()
        )


def _likeness(event: Occurrence, other: Occurrence) -> float:
    return (
        (1 if other.type == event.type else _OTHER_TYPE)
        * (1 if abs(other.clock - event.clock) <= 1.5 else _OTHER_TIME)
        * (1 if other.weekday == event.weekday else _OTHER_WEEKDAY)
        * (1 if other.name == event.name else _OTHER_NAME)
    )
