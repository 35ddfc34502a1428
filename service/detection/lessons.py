"""What past incidents and plans mean for what counts as normal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from tapshift.batch.forecasting.exclusions import incident_mask
from tapshift.grid import Grid
from tapshift.incidents import Incident
from tapshift.store.plans import Plan
from tapshift.stream.detection.outlook import Flags

_LASTING = timedelta(days=1)
# Something that happens this often is a habit, which the forecast had better learn.
_TIMES_FOR_A_HABIT = 3
_HABIT_SPAN = timedelta(days=28)
# An accepted change rescales the past, unless the new level has history enough of its own, or
# the old one was too near zero to scale.
_OWN_HISTORY = timedelta(days=14)
_LARGEST_RESCALING = 5


@dataclass(frozen=True)
class Lessons:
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
                known.append(_unaccepted(incident) if incident.accepted else incident)
        return replace(self, incidents=known)

    @property
    def accepted(self) -> list[Incident]:
        return [one for one in self.incidents if one.accepted and one.kind != "feed"]

    def normal_past(self, history: Grid, now: datetime) -> tuple[Grid, Flags]:
        """The history at today's accepted levels, and the cells to learn nothing from."""
        hidden = incident_mask(history, self._without_habits(now)) | self._planned(history)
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
        lasting = [
            _unaccepted(incident)
            for incident in self.incidents
            if incident.kind == "feed"
            or incident.accepted
            or min(incident.resolved_at or now, now) - incident.since >= _LASTING
        ]
        return incident_mask(record, lasting) | self._planned(record)

    def _without_habits(self, now: datetime) -> list[Incident]:
        def subjects(incident: Incident) -> list[tuple[str, str]]:
            if incident.kind in ("network", "feed"):
                return [(incident.kind, "")]
            return [(stop.stop, stop.direction) for stop in incident.stops]

        recent = (one for one in self.incidents if now - one.since < _HABIT_SPAN)
        times = Counter(subject for incident in recent for subject in set(subjects(incident)))
        habits = {subject for subject, count in times.items() if count >= _TIMES_FOR_A_HABIT}
        kept = []
        for incident in self.incidents:
            end = min(incident.resolved_at or now, now)
            if (
                end == now
                or end - incident.since >= _LASTING
                or habits.isdisjoint(subjects(incident))
            ):
                kept.append(incident)
            elif incident.kind in ("drop", "surge"):
                rare = (one for one in incident.stops if (one.stop, one.direction) not in habits)
                kept.append(incident.model_copy(update={"stops": tuple(rare)}))
        return kept

    def _ratios(self, incident: Incident) -> dict[str, float]:
        ratios: dict[str, float] = {}
        if incident.kind == "network":
            for modes, places in self.lanes.items():
                if set(modes) <= set(incident.modes):
                    ratios |= dict.fromkeys(places, incident.observed / max(incident.expected, 1))
        return ratios | {one.stop: one.observed / max(one.expected, 1) for one in incident.stops}

    def _planned(self, grid: Grid) -> Flags:
        mask = np.zeros(grid.values.shape, np.bool_)
        starts = grid.intervals["time"].dt.epoch("s").to_numpy()
        for plan in self.plans:
            rows = (starts + grid.minutes * 60 > plan.start.timestamp()) & (
                starts < plan.end.timestamp()
            )
            if rows.any():
                columns = [plan.excuses(place, plan.start, plan.end) for place in grid.stops]
                mask[np.ix_(rows, columns)] = True
        return mask


def _unaccepted(incident: Incident) -> Incident:
    return incident.model_copy(update={"accepted": False})
