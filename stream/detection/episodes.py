"""Episodes: what the detector knows of each disruption while it lasts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from tapshift.incidents import incident_id
from tapshift.notices import Cause
from tapshift.places import Direction, Place
from tapshift.stream.detection.baseline import Aspect, group_key

EpisodeKind = Literal["drop", "surge", "network", "feed", "opening"]
# A place, a group's common level, a group's silence, records that cannot be used, or a new place.
Subject = Literal["place", "level", "silence", "rejects", "opening"]
Ending = Literal[
    "recovered", "late", "planned", "accepted", "released", "mistimed", "closed", "eased", "lapsed"
]

CALM_AFTER_COLLAPSE = timedelta(minutes=25)  # Sooner, a few who were let in would end a closure.

_COLLAPSED_BELOW = 0.15  # Leaves room for the riders of the interval in which it began.
_CLOSED_BELOW = 0.05  # Leaves room for staff, and for riders who tap at a shut gate.
_RIDERS_FOR_A_CLOSURE = 15  # Fewer may stay away by chance.
# The present level is that of about so many riders, and of the last few intervals at least.
_LATEST_RIDERS, _LEAST_KEPT = 1000, 0.7
_WORTH_WAITING = timedelta(days=2)  # A shorter fall was probably the start of the closure.
_SAME_LEVEL = 0.7  # Levels in this ratio are one, given the error of each.
_NEW_LEVEL = 0.25  # An interval this far from it, beyond chance, begins another.


@dataclass
class LowRun:
    """The run of intervals in which a place has taken no more than a `share` of its riders, and
    the minutes of its `longest` such run."""

    share: float = _CLOSED_BELOW
    observed: float = 0
    expected: float = 0
    minutes: float = 0
    longest: float = 0

    def extend(self, observed: float, expected: float, span: timedelta) -> None:
        self.observed += observed
        self.expected += expected
        self.minutes += span / timedelta(minutes=1)
        if self.observed > self.share * self.expected:
            self.observed = self.expected = self.minutes = 0
        elif self.expected >= _RIDERS_FOR_A_CLOSURE:
            self.longest = max(self.longest, self.minutes)


@dataclass
class Flag:
    """One thing that is off. Its figures run from `since` to `until`, the end of the last interval
    in which it still was; later intervals wait in the `pending` figures. The `latest` figures are
    those of its present level."""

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
    latest_observed: float = 0
    latest_expected: float = 0
    empty: LowRun = field(default_factory=LowRun)
    nearly_empty: LowRun = field(default_factory=lambda: LowRun(_COLLAPSED_BELOW))
    ending: Ending | None = None
    cause: str = ""
    after: "Flag | None" = None  # For a rise, a drop that the same place had just had.
    aspect: Aspect = "entries"
    usual_error: float = 0  # Of a level, as it was when flagged: see `Interval.usual_error`.
    in_part: bool = False  # For a level: whether its figures leave out other incidents' riders.
    waiting: bool = False  # Whether it gave way to a closure, and may go on after that.
    eased_minutes: int = 0  # For a closure, how long it has been at the level of a fall before it.
    announced: bool = False  # Whether a notice has told riders of it.

    @property
    def key(self) -> str:
        return group_key(self.group, self.aspect)

    @property
    def collapsed(self) -> bool:
        return self.observed < _COLLAPSED_BELOW * self.expected

    @property
    def level(self) -> float:
        """Observed over expected riders, at present."""
        if self.latest_expected:
            return self.latest_observed / max(self.latest_expected, 1)
        return self.observed / max(self.expected, 1)

    @property
    def has_collapsed(self) -> bool:
        """Whether it has collapsed by now, whatever it took as it was closing."""
        return self.collapsed or self.level < _COLLAPSED_BELOW

    def give_way_to(self, closure: "Flag") -> None:
        """End where a closure of the same place begins, and leave that its riders."""
        if self.until > closure.since:
            self.observed = max(self.observed + self.pending_observed - closure.observed, 0)
            self.expected = max(self.expected + self.pending_expected - closure.expected, 1)
        self.until, self.ending = min(self.until, closure.since), "closed"
        self.pending_observed = self.pending_expected = 0
        self.latest_observed = self.latest_expected = 0  # They are the closure's.
        self.waiting = self.until - self.since >= _WORTH_WAITING

    def take_over_from(self, closure: "Flag", minutes: int) -> None:
        """After an interval of so many `minutes`: go on if the closure that it gave way to has
        eased to this flag's level, and end with that if the place is back."""
        least = max(_SAME_LEVEL * self.level, _COLLAPSED_BELOW)
        is_alike = least < closure.level < self.level / _SAME_LEVEL
        closure.eased_minutes = closure.eased_minutes + minutes if is_alike else 0
        if closure.ending == "recovered":
            self.until, self.ending = closure.until, "recovered"
        elif not closure.ending and timedelta(minutes=closure.eased_minutes) >= CALM_AFTER_COLLAPSE:
            self.until, self.ending, closure.ending = closure.until, None, "eased"

    def extend(self, observed: float, expected: float, end: datetime, *, still_off: bool) -> None:
        usual = self.level * expected
        moved = abs(observed - usual) > _NEW_LEVEL * usual + 3 * math.sqrt(max(observed, usual) + 1)
        kept = 0 if moved else max(math.exp(-expected / _LATEST_RIDERS), _LEAST_KEPT)
        self.latest_observed = kept * self.latest_observed + observed
        self.latest_expected = kept * self.latest_expected + expected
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
    causes: list[Cause] = field(default_factory=list)
    unannounced: list[str] = field(default_factory=list)  # Collapsed places that no notice covers.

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
    def counted(self) -> list[Flag]:
        """Those whose riders make up its figures. Most who did not leave had not entered either."""
        return [flag for flag in self.main if flag.aspect != "exits"] or self.main

    @property
    def measure(self) -> Literal["entries", "exits"]:
        return "exits" if self.counted[0].aspect == "exits" else "entries"

    @property
    def since(self) -> datetime:
        """Entries date it, unless exits had opened it before they moved."""
        counted = min(flag.since for flag in self.counted)
        return counted if counted < self.opened_at else min(flag.since for flag in self.main)

    @property
    def is_in_part(self) -> bool:
        return any(flag.in_part for flag in self.main)

    @property
    def over(self) -> bool:
        return all(flag.ending and not flag.waiting for flag in self.main)

    def end(self, ending: Ending) -> None:
        for flag in self.flags:
            flag.ending, flag.waiting = flag.ending or ending, False


def figures_of(flags: Sequence[Flag]) -> tuple[float, float]:
    """Observed and expected riders. Routes repeat their stops' riders, and rejects repeat those of
    a silence, so whichever tells of more is taken."""
    sums = {False: (0.0, 0.0), True: (0.0, 0.0)}
    for flag in flags:
        repeats = Place.parse(flag.place).kind != "stop" or flag.subject == "rejects"
        sums[repeats] = sums[repeats][0] + flag.observed, sums[repeats][1] + flag.expected
    return max(sums.values(), key=lambda pair: abs(pair[0] - pair[1]))
