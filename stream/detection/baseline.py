"""A day's baseline as the detector uses it: interval by interval, in groups of places."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np

from tapshift.arrays import Mask, Values
from tapshift.batch.baseline.calibration import Baseline
from tapshift.coverage import SILENT_SHARE
from tapshift.grid import Grid
from tapshift.places import Place, SeriesKind
from tapshift.stream.detection.categories import Mix
from tapshift.stream.detection.geography import Geography

Aspect = Literal["entries", "exits", "categories"]


def group_key(name: str, aspect: Aspect) -> str:
    return name if aspect == "entries" else f"{name}/{aspect}"


@dataclass(frozen=True)
class ModeGroup:
    """The places that the same modes serve. Their taps arrive together and are judged together.

    `counted` marks the places that add up to the group's riders: a route whose riders are already
    counted at stops is watched, but not counted. `whole` is their sum, in one column, and
    `working_day` is what that sum is on an ordinary weekday.
    """

    modes: tuple[str, ...]
    places: tuple[str, ...]
    counted: Mask
    learned: Mask
    each: Baseline
    whole: Baseline
    working_day: Values
    is_network: bool  # A few interchanges are not, and have no level or feed of their own.
    aspect: Aspect = "entries"

    @property
    def name(self) -> str:
        return "+".join(self.modes)

    @property
    def key(self) -> str:
        return group_key(self.name, self.aspect)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {place: column for column, place in enumerate(self.places)}

    @cached_property
    def is_stop(self) -> Mask:
        return self._of_kind("stop")

    @cached_property
    def judged(self) -> Mask:
        """Riders without a stop are judged with their route, and not apart."""
        return self.learned & ~self._of_kind("unlocated")

    def heard(self, observed: Values, expected: Values) -> float:
        """The group's riders, from those at each place. Where most should name a stop and none do,
        the others do not make up for it: the feed has lost its stops."""
        (at_stops, in_all), (usual, due) = self._sums @ observed, self._sums @ expected
        lost = at_stops <= SILENT_SHARE * usual and 2 * usual > due
        return float(at_stops if lost else in_all)

    @cached_property
    def _sums(self) -> Values:
        return np.array([self.is_stop, self.counted], np.float64)

    def _of_kind(self, kind: SeriesKind) -> Mask:
        return np.array([Place.parse(place).kind == kind for place in self.places])


@dataclass(frozen=True)
class DayBaseline:
    """One service day. Interval `row` runs from `edges[row]` to `edges[row + 1]`."""

    day: date
    zone: ZoneInfo
    minutes: int
    edges: tuple[datetime, ...]
    groups: tuple[ModeGroup, ...]
    geography: Geography
    kinds: tuple[SeriesKind, ...]  # Of the places in its groups.
    by_mode: Grid | None  # The riders that each mode expects, if some groups mix modes.
    holiday: Literal["familiar", "unfamiliar"] | None  # By how many have been seen.
    measure: Literal["entries", "exits"] = "entries"
    categories: ModeGroup | None = None  # The same riders as the `groups`, split another way.
    mix: Mix | None = None

    @property
    def watched(self) -> tuple[ModeGroup, ...]:
        """Categories come first, since one that fails explains a fall at the stops."""
        return (self.categories, *self.groups) if self.categories else self.groups
