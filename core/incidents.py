"""An incident: one disruption, from its first evidence to its end."""

import hashlib
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from tapshift.places import Direction

IncidentKind = Literal["drop", "surge", "network", "feed", "shift"]
Severity = Literal["minor", "major", "critical"]
Change = Literal["opened", "updated", "acknowledged", "resolved"]


class AffectedStop(BaseModel):
    """A stop (or, for a watch or a quiet route, another place) that departs from the rest."""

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
    summary: str
    resolution: str | None = None  # Why it ended, in a sentence.
    accepted: bool = False  # Whether it ended by becoming the new normal.
    observed: float
    expected: float
    riders_affected: float
    stops: tuple[AffectedStop, ...] = ()
    modes: tuple[str, ...] = ()  # The modes that a network or feed incident is about.
    watch: str | None = None  # The watch that raised a shift.


def incident_id(kind: IncidentKind, subject: str, detected_at: datetime) -> str:
    """An id made from the evidence alone, so that a replay names incidents as the service did."""
    moment = detected_at.astimezone(UTC)
    digest = hashlib.sha256(f"{subject}@{moment.isoformat()}".encode()).hexdigest()
    return f"{kind}-{moment:%Y%m%d}-{digest[:8]}"


def severity_of(riders_affected: float, network_riders_a_day: float) -> Severity:
    """Grade by the share of a usual day's riders, so that one scale fits a town and a capital."""
    share = riders_affected / max(network_riders_a_day, 1)
    if share >= 0.01:
        return "critical"
    return "major" if share >= 0.001 else "minor"
