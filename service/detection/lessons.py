"""What past incidents and plans mean for what counts as normal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from tapshift.batch.forecasting.exclusions import Span, span_mask
from tapshift.grid import Grid
from tapshift.incidents import Incident
from tapshift.store.plans import Plan
from tapshift.stream.detection.outlook import Flags

_LASTING = timedelta(days=1)
_INTERVALS_TO_END = 4
# Something that happens this often is a habit, which the forecast had better learn.
_TIMES_FOR_A_HABIT = 3
_HABIT_SPAN = timedelta(days=28)
# An accepted change rescales the past, unless the new level has history enough of its own, or
# the old one was too near zero to scale.
_OWN_HISTORY = timedelta(days=14)
_LARGEST_RESCALING = 5


@dataclass(frozen=True)
class Lessons:
    """Of the detector's own incidents. A `shift` teaches nothing: the forecast follows it."""

    incidents: Sequence[Incident]
    plans: Sequence[Plan]
    lanes: Mapping[tuple[str, ...], tuple[str, ...]]

    def known_for(self, start: datetime, end: datetime) -> Self:
        """As they stood at the start of a day, but for what was accepted in the course of it."""
        known = []
        for incident in self.incidents:
            if incident.accepted and incident.resolved_at and incident.resolved_at < end:
                known.append(incident)
            elif incident.opened_at < start:
                known.append(incident.model_copy(update={"accepted": False}))
        return replace(self, incidents=known)

    @property
    def accepted(self) -> list[Incident]:
        return [one for one in self.incidents if one.accepted and one.kind != "feed"]

    def normal_past(self, history: Grid, now: datetime) -> tuple[Grid, Flags]:
        """The history at today's accepted levels, and the cells to learn nothing from."""
        hidden = span_mask(history, [*self._exceptions(now, history.minutes), *self._planned()])
        values = history.values.copy() if self.accepted else history.values
        for incident in self.accepted:
            before = slice(len(history.between(None, incident.since).values))
            ratios = self._ratios(incident)
            columns = np.flatnonzero([place in ratios for place in history.stops])
            scale = np.array([ratios[history.stops[column]] for column in columns])
            forget = (scale > _LARGEST_RESCALING) | (now - incident.since >= _OWN_HISTORY)
            values[before, columns] *= np.where(forget, 1, scale)
            hidden[before, columns] |= forget
        return replace(history, values=values), hidden

    def untypical(self, record: Grid, now: datetime) -> Flags:
        """Cells that say nothing of a place's spread. Brief incidents do: they are its record."""
        spans = [
            (incident.since, incident.resolved_at, places)
            for incident in self.incidents
            if incident.kind == "feed" or incident.accepted or _lasts(incident, now, record.minutes)
            if (places := self._places(incident))
        ]
        return span_mask(record, [*spans, *self._planned()])

    def _exceptions(self, now: datetime, minutes: int) -> list[Span]:
        """The incidents, but for those accepted and for the places where they are a habit."""
        exceptions = [(one, self._places(one)) for one in self.incidents if not one.accepted]
        times: Counter[tuple[str, str]] = Counter(
            (incident.kind, place)
            for incident, places in exceptions
            if now - incident.since < _HABIT_SPAN and incident.kind != "feed"
            for place in places
        )
        spans: list[Span] = []
        for incident, places in exceptions:
            if not _lasts(incident, now, minutes):
                places = [one for one in places if times[incident.kind, one] < _TIMES_FOR_A_HABIT]
            if places:
                spans.append((incident.since, incident.resolved_at, places))
        return spans

    def _planned(self) -> list[Span]:
        return [(plan.start, plan.end, plan.stops) for plan in self.plans if plan.kind != "holiday"]

    def _places(self, incident: Incident) -> list[str]:
        return list(self._ratios(incident))

    def _ratios(self, incident: Incident) -> dict[str, float]:
        """Observed over expected riders, at each place that an incident touched."""
        ratios: dict[str, float] = {}
        if incident.kind in ("network", "feed"):
            for modes, places in self.lanes.items():
                if not incident.modes or not set(modes).isdisjoint(incident.modes):
                    ratios |= dict.fromkeys(places, incident.observed / max(incident.expected, 1))
        # A stop that had already come back has no new level to accept.
        stops = (one for one in incident.stops if not (incident.accepted and one.back_at))
        return ratios | {one.stop: one.observed / max(one.expected, 1) for one in stops}


def _lasts(incident: Incident, now: datetime, minutes: int) -> bool:
    """Whether it is still open, or ran for long. Its end is known only some intervals late."""
    end, long = incident.resolved_at, _LASTING + _INTERVALS_TO_END * timedelta(minutes=minutes)
    return end is None or end >= now or end - incident.since >= long
