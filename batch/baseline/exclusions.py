"""What the baseline learns from: the one policy on incidents, plans and accepted changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np

from tapshift.arrays import Mask
from tapshift.batch.baseline.events import local_events, margin
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.calendar import Calendar
from tapshift.grid import Grid
from tapshift.incidents import AffectedStop, Incident
from tapshift.places import NETWORK, Place
from tapshift.plans import Plan

# An incident that runs for a day is no ordinary error. Its end is known only some intervals late.
_LASTING, _INTERVALS_TO_END = timedelta(days=1), 4
# Something that happens this often is a habit, which the baseline had better learn.
_TIMES_FOR_A_HABIT, _HABIT_SPAN = 3, timedelta(days=28)
# An accepted change rescales the past, unless the new level has history enough of its own, or
# the old one was too near zero to scale.
_OWN_HISTORY, _LARGEST_RESCALING = timedelta(days=14), 5
_RETURN_KNOWN_WITHIN = timedelta(days=3)  # So a day's baseline is the same whenever it is made.
_TELLING = 0.05  # Of a stop's riders. A rare ticket's incident must not hide every stop's counts.

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)

# A start, an end unless it goes on, and the places, or None for all of them.
Span = tuple[datetime, datetime | None, Iterable[str] | None]


@dataclass(frozen=True)
class Exclusions:
    """Incidents and plans as they stood at `start`. Get one from `known_at`."""

    start: datetime
    incidents: Sequence[Incident]
    plans: Sequence[Plan]
    hierarchy: Hierarchy

    @classmethod
    def known_at(
        cls,
        start: datetime,
        calendar: Calendar,
        incidents: Iterable[Incident],
        plans: Iterable[Plan],
        hierarchy: Hierarchy,
    ) -> Self:
        """A change that is accepted in the course of a day holds for that day. A `shift` or a false
        alarm excludes nothing: the baseline follows it."""
        known, day_ends = [], calendar.end_of(calendar.day_of(start))
        for incident in incidents:
            ended = incident.resolved_at
            if incident.traits.lasting or (
                incident.verdict == "false-alarm" and not incident.accepted
            ):
                continue
            if incident.accepted and incident.counts_are_wrong:
                incident = incident.model_copy(update={"accepted": False})
            if ended and ended < (day_ends if incident.accepted else start):
                known.append(incident)
            elif incident.opened_at < start:
                stops = tuple(stop for stop in incident.stops if stop.detected_at <= start)
                then = {"accepted": False, "resolved_at": None, "stops": stops}
                known.append(incident.model_copy(update=then))
        begun = [plan for plan in plans if plan.kind != "holiday" and plan.start < start]
        return cls(start, known, begun, hierarchy)

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """Changes whenever what is excluded does."""
        incidents = [(one.id, one.resolved_at, one.accepted, one.verdict) for one in self.incidents]
        return *incidents, *self.plans

    def normal_past(self, history: Grid) -> tuple[Grid, Mask]:
        """The history at today's accepted levels, and the cells to learn nothing from."""
        planned = [(one.start, one.end, one.places or None) for one in self._left_out]
        hidden = span_mask(history, [*self._exceptions(history.minutes), *planned])
        accepted = [incident for incident in self.incidents if incident.accepted]
        values = history.values.copy() if accepted else history.values
        for incident in accepted:
            before = slice(len(history.between(None, incident.since).values))
            ratios = self._ratios(incident)
            columns = np.flatnonzero([place in ratios for place in history.stops])
            scale = np.array([ratios[history.stops[column]] for column in columns])
            age = self.start - incident.since
            forget = ((scale > _LARGEST_RESCALING) & (age >= _LASTING)) | (age >= _OWN_HISTORY)
            values[before, columns] *= np.where(forget, 1, scale)
            # Its first days may have had only some of the change.
            shown = incident.moved[0].detected_at if incident.moved else incident.since
            hidden[: len(history.between(None, shown).values), columns] |= forget
        return replace(history, values=values), hidden

    def untypical(self, past: Grid) -> Mask:
        """Cells that say nothing of a place's spread. Brief incidents do: they are its errors."""
        spans: list[Span] = [
            (one.since, one.resolved_at, self._ratios(one))
            for one in self.incidents
            if one.accepted or one.counts_are_wrong or _lasts(one, past.minutes)
        ]
        margins = dict.fromkeys(local_events(self.plans), margin(past.minutes))
        for plan in self.plans:
            around = margins.get(plan, timedelta())
            spans.append((plan.start - around, plan.end + around, plan.places or None))
        return span_mask(past, spans)

    def without_ongoing(self) -> tuple[Self, dict[str, datetime]]:
        """For a forecast, which must follow a disruption that has lasted and still goes on: these
        exclusions without those disruptions, and when each place is due to be rid of its own."""
        incidents = [
            one
            for one in self.incidents
            if not one.counts_are_wrong
            and not one.resolved_at
            and self.start - one.since > _LASTING
        ]
        plans = [plan for plan in self._left_out if plan.start + _LASTING < self.start < plan.end]
        places = {place: _NEVER for incident in incidents for place in self._ratios(incident)}
        for plan in sorted(plans, key=lambda plan: plan.end):
            places |= dict.fromkeys(plan.places or self.hierarchy.shares_in(NETWORK), plan.end)
        rest = replace(
            self,
            incidents=[one for one in self.incidents if one not in incidents],
            plans=[plan for plan in self.plans if plan not in plans],
        )
        return rest, places

    def _exceptions(self, minutes: int) -> list[Span]:
        """The incidents, but for those accepted and for the places where they are a habit."""
        exceptions = [(one, list(self._ratios(one))) for one in self.incidents if not one.accepted]
        times: Counter[tuple[str, str]] = Counter(
            (incident.kind, place)
            for incident, places in exceptions
            if self.start - incident.since < _HABIT_SPAN and not incident.counts_are_wrong
            for place in places
        )
        spans: list[Span] = []
        for incident, places in exceptions:
            if not (_lasts(incident, minutes) or incident.counts_are_wrong):
                places = [one for one in places if times[incident.kind, one] < _TIMES_FOR_A_HABIT]
            spans += self._until_back(incident, places)
        return spans

    def _until_back(self, incident: Incident, places: list[str]) -> list[Span]:
        """A place that has long been back is not hidden for the sake of those that are not."""
        known = self.start - _RETURN_KNOWN_WITHIN
        back = {one: one.back_at for one in incident.stops if one.back_at and one.back_at < known}
        if not back or incident.traits.whole_modes or not _lasts(incident, 0):
            return [(incident.since, incident.resolved_at, places)]
        rest = tuple(one for one in incident.stops if one not in back)
        still = self._ratios(incident.model_copy(update={"stops": rest})).keys() & places
        return [
            (incident.since, max(back.values()), places),
            (incident.since, incident.resolved_at, still),
        ]

    @property
    def _left_out(self) -> list[Plan]:
        """A local event stays in the counts, since its crowd is taken out of them."""
        events = set(local_events(self.plans))
        return [plan for plan in self.plans if plan not in events]

    def _ratios(self, incident: Incident) -> dict[str, float]:
        """Observed over expected riders, at each place that an incident touched."""
        hierarchy, ratios = self.hierarchy, {}
        if incident.traits.whole_modes:
            wholes = [str(Place("mode", mode)) for mode in incident.modes] or [NETWORK]
            parts = [part for whole in wholes for part in hierarchy.shares_in(whole)]
            ratio = _level(incident)
            ratios = dict.fromkeys([*parts, *hierarchy.containing(parts)], ratio)
        # A stop that had already come back has no new level to accept.
        stops = (one for one in incident.stops if not (incident.accepted and one.back_at))
        own = {one.stop: _level(one) for one in stops}
        for place, ratio in own.items():
            shares = (pair for pair in hierarchy.shares_in(place).items() if pair[1] >= _TELLING)
            ratios |= {part: 1 + share * (ratio - 1) for part, share in shares}
        # While a stop is held at its normal level, so are the routes and modes that split it.
        sharing = () if incident.accepted or not hierarchy.sharers else hierarchy.containing(own)
        shared = (place for place in sharing if Place.parse(place).kind in hierarchy.sharers)
        return dict.fromkeys(shared, 1.0) | ratios | own


def span_mask(history: Grid, spans: Iterable[Span]) -> Mask:
    """Mark, in an array like `history.values`, every interval that overlaps a span."""
    mask = np.zeros(history.values.shape, np.bool_)
    starts = history.intervals["time"].dt.epoch("s").to_numpy()
    for start, end, places in spans:
        rows = starts + history.minutes * 60 > start.timestamp()
        rows &= starts < (end.timestamp() if end else np.inf)
        named = history.stops if places is None else places
        columns = [history.columns[place] for place in named if place in history.columns]
        mask[np.ix_(rows, np.array(columns, np.intp))] = True
    return mask


def _level(figures: Incident | AffectedStop) -> float:
    """Its present level, where that is known, and otherwise its mean."""
    return figures.observed / max(figures.expected, 1) if figures.level is None else figures.level


def _lasts(incident: Incident, minutes: int) -> bool:
    long = _LASTING + _INTERVALS_TO_END * timedelta(minutes=minutes)
    return incident.resolved_at is None or incident.resolved_at - incident.since >= long
