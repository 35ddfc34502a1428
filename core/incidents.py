"""An incident: one disruption, from its first evidence to its end."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal, Self, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict

from tapshift.notices import Cause
from tapshift.places import Direction, Measure, Place

IncidentKind = Literal["drop", "surge", "network", "feed", "shift", "opening"]
Severity = Literal["minor", "major", "critical"]
Verdict = Literal["false-alarm", "data-fault"]
Change = Literal["opened", "updated", "acknowledged", "resolved"]

rank = get_args(Severity).index

# Shares of a usual day's entries, so that one scale fits a town and a capital.
_LEAST_SHARE: dict[Severity, float] = {"critical": 0.01, "major": 0.005, "minor": 0}


@dataclass(frozen=True)
class Traits:
    """All that sets one kind of incident apart, beside its evidence and its words."""

    direction: Direction | None = None  # Of the places that it is about, if that is fixed.
    whole_modes: bool = False  # It is about all the places of its modes, not those that it lists.
    of_demand: bool = True  # Otherwise the counts are wrong, and never become normal.
    lasting: bool = False  # It is judged day by day, and tells of a change in what is normal.
    weight: float = 1  # Of each of its riders, in its severity.
    allowance: float = 0  # The share of the riders expected that its severity overlooks.
    gravest: Severity = "critical"

    def severity(self, riders_affected: float, usual_entries_a_day: float) -> Severity:
        share = self.weight * riders_affected / max(usual_entries_a_day, 1)
        grade = next(grade for grade, least in _LEAST_SHARE.items() if share >= least)
        return min(grade, self.gravest, key=rank)


TRAITS: dict[IncidentKind, Traits] = {
    "drop": Traits(direction="down"),
    # A rider who came unexpected matters less than one who could not travel.
    "surge": Traits(direction="up", weight=0.2),
    # A loss that is spread over every stop is seldom one that a controller can mend, and any wet
    # day takes a tenth.
    "network": Traits(whole_modes=True, weight=0.15, allowance=0.1),
    "feed": Traits(whole_modes=True, of_demand=False),
    "shift": Traits(lasting=True, gravest="major"),  # It need wake nobody.
    "opening": Traits(direction="up", lasting=True, weight=0.2, gravest="major"),
}


class AffectedStop(BaseModel):
    """A place that departs from the rest. `stop` is the text of its `Place`."""

    model_config = ConfigDict(frozen=True)

    stop: str
    name: str
    direction: Direction
    detected_at: AwareDatetime  # The end of the last interval that the evidence came from.
    back_at: AwareDatetime | None = None  # When it was back to normal, if it is.
    observed: float
    expected: float
    level: float | None = None  # Observed over expected riders in its latest intervals.
    measure: Measure = "entries"  # What departed there. With both, the figures are of entries.
    closed_minutes: float = 0  # The longest that it has taken next to nobody.
    late_since: AwareDatetime | None = None  # For a probable late upload, when its taps went short.


class Mark(BaseModel):
    """A controller's word that an incident was no real disruption."""

    model_config = ConfigDict(frozen=True)

    verdict: Verdict
    note: str
    user: str


class Incident(BaseModel):
    """`observed` and `expected` are riders since `since`; for a shift, riders a day."""

    model_config = ConfigDict(frozen=True)

    id: str
    kind: IncidentKind
    severity: Severity
    since: AwareDatetime  # When the disruption began, as far as the evidence shows.
    opened_at: AwareDatetime
    updated_at: AwareDatetime
    resolved_at: AwareDatetime | None = None
    acknowledged_at: AwareDatetime | None = None
    acknowledged_by: str | None = None
    summary: str
    resolution: str | None = None  # Why it ended, in a sentence.
    accepted: bool = False  # Whether it ended by becoming the new normal.
    accepted_by: str | None = None  # None if it did so by lasting.
    mark: Mark | None = None
    observed: float
    expected: float
    level: float | None = None  # Observed over expected riders in its latest intervals.
    riders_affected: float
    measure: Literal["entries", "exits"] = "entries"  # Exits, if no entries departed with them.
    stops: tuple[AffectedStop, ...] = ()
    modes: tuple[str, ...] = ()  # The modes that a network or feed incident is about.
    watch: str | None = None  # The watch that raised a shift.
    causes: tuple[Cause, ...] = ()  # The agency's service alerts that match it.
    unannounced: tuple[str, ...] = ()  # Its collapsed places that none of them covers.
    found_afterwards: bool = False  # In loaded history, so nobody was told.

    @property
    def traits(self) -> Traits:
        return TRAITS[self.kind]

    @property
    def moved(self) -> list[AffectedStop]:
        """The places that it is about, without those that its riders went to."""
        if self.traits.whole_modes or not self.stops:
            return []
        direction = self.traits.direction or self.stops[0].direction
        return [stop for stop in self.stops if stop.direction == direction]

    @property
    def signatures(self) -> list[str]:
        """Who has acted on it, in sentences."""
        names = {"Acknowledged": self.acknowledged_by, "Accepted": self.accepted_by}
        acts = [f"{act} by {name}." for act, name in names.items() if name]
        if mark := self.mark:
            note = f": {mark.note}" if mark.note else "."
            acts.append(f"Marked as a {mark.verdict.replace('-', ' ')} by {mark.user}{note}")
        return acts

    @property
    def verdict(self) -> Verdict | None:
        return self.mark.verdict if self.mark else None

    @property
    def counts_are_wrong(self) -> bool:
        """Then they teach nothing, and never become normal."""
        return not self.traits.of_demand or self.verdict == "data-fault"

    def covers(self, other: "Incident") -> bool:
        """Whether this is a lasting change, of which the other is only a symptom."""
        moves, theirs = moves_of(self.stops), moves_of(other.moved, still=True)
        return self.traits.lasting and not other.traits.lasting and bool(theirs) and theirs <= moves

    def has_outlasted(self, patience: timedelta, moment: datetime) -> bool:
        """Whether it is time to take it for the new normal. A lasting change is found late, and
        gets its whole time from then."""
        began = self.opened_at if self.traits.lasting else self.since
        return not self.counts_are_wrong and moment - began >= patience

    def as_shown_by(self, measure: Measure) -> Self | None:
        """What the baseline of one measure heeds. Exits alone say nothing of entries, and accepted
        entries nothing of exits, though a passing disruption is left out of both."""
        if measure == "both" or (measure == "exits" and not self.accepted):
            return self
        if self.traits.whole_modes:
            return self if self.measure in ("entries", measure) else None
        stops = tuple(
            stop
            for stop in self.stops
            if stop.measure in (measure, "both") or Place.parse(stop.stop).kind == "category"
        )
        return self if len(stops) == len(self.stops) else self.model_copy(update={"stops": stops})

    def as_before(self, moment: datetime | None) -> Self:
        """Without an acceptance that came at that moment or later."""
        later = moment and self.accepted and self.updated_at >= moment
        return self.model_copy(update={"accepted": False, "resolved_at": None}) if later else self

    def ended(self, moment: datetime, why: str, *, accepted: bool = False) -> Self:
        moment = max(moment, self.updated_at)
        ending = {"updated_at": moment, "resolved_at": moment, "resolution": why}
        return self.model_copy(update={**ending, "accepted": accepted})


def moves_of(stops: Iterable[AffectedStop], *, still: bool = False) -> set[tuple[str, Direction]]:
    """Each place and the way that it went: all of them, or those that are `still` off."""
    return {(one.stop, one.direction) for one in stops if not (still and one.back_at)}


def incident_id(kind: IncidentKind, subject: str, detected_at: datetime) -> str:
    """An id made from the evidence alone, so that a replay names incidents as the service did."""
    moment = detected_at.astimezone(UTC)
    digest = hashlib.sha256(f"{subject}@{moment.isoformat()}".encode()).hexdigest()
    return f"{kind}-{moment:%Y%m%d}-{digest[:8]}"


def day_in_id(text: str) -> date | None:
    """The UTC day on which an incident was detected, if this can be its id.

    >>> day_in_id("drop-20160210-30dea5a9"), day_in_id("drop-20169999-30dea5a9")
    (datetime.date(2016, 2, 10), None)
    """
    found = re.fullmatch(r"[a-z]+-(\d{8})-[0-9a-f]{8}", text)
    with suppress(ValueError):
        return date.fromisoformat(found[1]) if found else None
    return None
