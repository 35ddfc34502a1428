"""What one interval's counts are held against, once the common level is taken out."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from tapshift.calendar import HOUR_MINUTES
from tapshift.stream.detection.evidence import STRAY_RIDERS, Reading
from tapshift.stream.detection.outlook import Flags, Lane, Outlook, Values

# Holidays are few and unlike each other, so their forecasts deserve less trust.
_FIRST_HOLIDAYS_PLACE_LEEWAY = 1.2
_HOLIDAY_LEVEL_LEEWAY = 1.5

_TILT_PER_HOUR = 0.3
_TILT_LARGEST_PULL = 0.2
_LARGEST_TILT = 0.4
_TILT_RIDERS_AN_HOUR = 80

_MEDIAN_SQUARED_NORMAL = 0.455
_FEWEST_PLACES_A_SIDE = 10
_FEWEST_RIDERS_TO_TELL = 3


@dataclass(frozen=True)
class Interval:
    """The riders observed at a lane's places in one row of an outlook."""

    outlook: Outlook
    lane: Lane
    row: int
    observed: Values

    @property
    def start(self) -> datetime:
        return self.outlook.edges[self.row]

    @property
    def end(self) -> datetime:
        return self.outlook.edges[self.row + 1]

    @property
    def expected(self) -> Values:
        expected: Values = self.lane.each.expected[self.row]
        return expected

    @cached_property
    def heard(self) -> float:
        return float(self.observed[self.lane.counted].sum())

    def of_level(self, level: float) -> Reading:
        whole = self.lane.whole
        low = high = expected = whole.expected[self.row]
        if self.outlook.holiday:
            low = expected / _HOLIDAY_LEVEL_LEEWAY
            high = np.maximum(expected * _HOLIDAY_LEVEL_LEEWAY, self.lane.working_day[self.row])
        figures = np.array([self.heard]), expected, level * expected
        spread = whole.below[self.row], whole.above[self.row]
        return Reading(self.start.timestamp(), *figures, low, high, *spread)

    def of_places(self, level: float, tilt: Values, usable: Flags) -> Reading:
        """A place that merely fails to follow the rest is not disrupted, so the level counts in
        full only where it excuses a change."""
        leeway = _FIRST_HOLIDAYS_PLACE_LEEWAY if self.outlook.holiday == "unfamiliar" else 1
        usual = self.expected * np.exp(tilt)
        low = usual * (min(level, level**0.5) / leeway)
        high = usual * (max(level, level**0.5) * leeway)
        below, above = self.lane.each.below[self.row], self.lane.each.above[self.row]
        unrest = _unrest(self.observed[usable], usual[usable] * level, (below + above)[usable] / 2)
        figures = self.observed, self.expected, self.observed
        return Reading(self.start.timestamp(), *figures, low, high, below * unrest, above * unrest)

    def tilted(self, level: float, tilt: Values) -> Values:
        """Follow each place's slow drift through the day, so that only a break stands out."""
        hours = min(self.outlook.minutes / HOUR_MINUTES, 1)
        mean = self.expected * level + STRAY_RIDERS
        gap = np.log((self.observed + STRAY_RIDERS) / mean) - tilt
        rate = (1 - (1 - _TILT_PER_HOUR) ** hours) * mean / (mean + _TILT_RIDERS_AN_HOUR * hours)
        pull = np.clip(gap, -_TILT_LARGEST_PULL, _TILT_LARGEST_PULL)
        tilted: Values = np.clip(tilt + rate * pull, -_LARGEST_TILT, _LARGEST_TILT)
        return tilted


def _unrest(observed: Values, mean: Values, spread: Values) -> float:
    """How many times their usual variance the places are showing: on a day like no other, all
    forecasts are poor. The calmer side decides, since a disruption unsettles only one."""
    telling = mean > _FEWEST_RIDERS_TO_TELL
    gaps = (observed - mean)[telling]
    errors = gaps * gaps / (mean * spread)[telling]
    sides = np.sort(errors[gaps < 0]), np.sort(errors[gaps >= 0])
    if min(map(len, sides)) < _FEWEST_PLACES_A_SIDE:
        return 1
    return max(1, min(float(side[len(side) // 2]) for side in sides) / _MEDIAN_SQUARED_NORMAL)
