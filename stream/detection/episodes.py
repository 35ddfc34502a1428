"""Episodes: what the detector knows of each disruption while it lasts."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from tapshift.incidents import incident_id
from tapshift.places import Direction

EpisodeKind = Literal["drop", "surge", "network", "feed"]
# A place, a group's common level, a group's silence, or records that cannot be used.
Subject = Literal["place", "level", "silence", "rejects"]
Ending = Literal["recovered", "late", "planned", "accepted", "released", "mistimed"]

_COLLAPSED_BELOW = 0.15  # Leaves room for staff, and for riders who tap at a shut gate.


@dataclass
class Flag:
    """One thing that is off. Its figures run from `since` to `until`, the end of the last interval
    in which it still was; later intervals wait in the `pending` figures."""

    subject: Subject
    group: str
    place: str  # Empty unless the subject is a place.
    direction: Direction
    since: datetime
    detected_at: datetime
    until: datetime
    observed: float
    expected: float
    pending_observed: float = 0
    pending_expected: float = 0
    ending: Ending | None = None
    cause: str = ""

    @property
    def collapsed(self) -> bool:
        return self.observed < _COLLAPSED_BELOW * self.expected

    def extend(self, observed: float, expected: float, end: datetime, *, still_off: bool) -> None:
        self.pending_observed += observed
        self.pending_expected += expected
        if still_off:
            self.observed += self.pending_observed
            self.expected += self.pending_expected
            self.pending_observed = self.pending_expected = 0
            self.until = end


@dataclass
class Episode:
    """Flags that belong together. The first one gives the episode its kind and direction."""

    kind: EpisodeKind
    opened_at: datetime
    updated_at: datetime
    flags: list[Flag] = field(default_factory=list)

    @property
    def id(self) -> str:
        first = self.flags[0]
        return incident_id(self.kind, f"{first.group}/{first.place}", first.detected_at)

    @property
    def direction(self) -> Direction:
        return self.flags[0].direction

    @property
    def main(self) -> list[Flag]:
        """The flags that the episode is about, without the places that merely depart from it."""
        if self.kind == "feed":
            return self.flags
        about = self.flags[0].subject, self.direction
        return [flag for flag in self.flags if (flag.subject, flag.direction) == about]

    @property
    def since(self) -> datetime:
        return min(flag.since for flag in self.main)

    @property
    def over(self) -> bool:
        return all(flag.ending for flag in self.main)

    def end(self, ending: Ending) -> None:
        for flag in self.flags:
            flag.ending = flag.ending or ending
