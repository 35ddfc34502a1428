"""An incident: one disruption, from its first evidence to its end."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, Self, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict

from tapshift.places import Direction

IncidentKind = Literal["drop", "surge", "network", "feed", "shift"]
Severity = Literal["minor", "major", "critical"]
Change = Literal["opened", "updated", "acknowledged", "resolved"]

rank = get_args(Severity).index

# Shares of a usual day's entries, so that one scale fits a town and a capital.
_LEAST_SHARE: dict[Severity, float] = {"critical": 0.01, "major": 0.001, "minor": 0}


@dataclass(frozen=True)
class Traits:
    """All that sets one kind of incident apart, beside its evidence and its words."""

    direction: Direction | None = None  # Of the places that it is about, if that is fixed.
    whole_modes: bool = False  # It is about all the places of its modes, not those that it lists.
    of_demand: bool = True  # Otherwise the counts are wrong, and never become normal.
    lasting: bool = False  # It is judged day by day, and tells of a change in what is normal.
    weight: float = 1  # Of each of its riders, in its severity.
    gravest: Severity = "critical"

    def severity(self, riders_affected: float, usual_entries_a_day: float) -> Severity:
        share = self.weight * riders_affected / max(usual_entries_a_day, 1)
        grade = next(grade for grade, least in _LEAST_SHARE.items() if share >= least)
        return min(grade, self.gravest, key=rank)


TRAITS: dict[IncidentKind, Traits] = {
    "drop": Traits(direction="down"),
    # A rider who came unexpected matters less than one who could not travel.
    "surge": Traits(direction="up", weight=0.2),
    "network": Traits(whole_modes=True),
    "feed": Traits(whole_modes=True, of_demand=False),
    "shift": Traits(lasting=True, gravest="major"),  # It need wake nobody.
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
    observed: float
    expected: float
    riders_affected: float
    stops: tuple[AffectedStop, ...] = ()
    modes: tuple[str, ...] = ()  # The modes that a network or feed incident is about.
    watch: str | None = None  # The watch that raised a shift.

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
        return [f"{act} by {name}." for act, name in names.items() if name]

    def has_outlasted(self, patience: timedelta, moment: datetime) -> bool:
        """Whether it is time to take it for the new normal. A lasting change is found late, and
        gets its whole time from then."""
        began = self.opened_at if self.traits.lasting else self.since
        return self.traits.of_demand and moment - began >= patience

    def ended(self, moment: datetime, why: str, *, accepted: bool = False) -> Self:
        moment = max(moment, self.updated_at)
        ending = {"updated_at": moment, "resolved_at": moment, "resolution": why}
        return self.model_copy(update={**ending, "accepted": accepted})


def incident_id(kind: IncidentKind, subject: str, detected_at: datetime) -> str:
    """An id made from the evidence alone, so that a replay names incidents as the service did."""
    moment = detected_at.astimezone(UTC)
    digest = hashlib.sha256(f"{subject}@{moment.isoformat()}".encode()).hexdigest()
    return f"{kind}-{moment:%Y%m%d}-{digest[:8]}"
