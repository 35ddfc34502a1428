"""What one interval's counts are held against, once the common level is taken out."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from tapshift.arrays import TINY, Mask, Values
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.coverage import SILENT_SHARE
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.cusum import STRAY_RIDERS, Reading

# Holidays are few and unlike each other, so their forecasts deserve less trust.
_FIRST_HOLIDAYS_PLACE_LEEWAY = 1.2
_HOLIDAY_LEVEL_LEEWAY = 1.5

# Quicker or further drift means fewer false alarms, but hides a change that builds up slowly.
_DRIFT_PER_HOUR, _DRIFT_LARGEST_PULL, _LARGEST_DRIFT = 0.3, 0.2, 0.4
_DRIFT_RIDERS_AN_HOUR = 80  # A place this busy drifts at half the rate; quieter ones show chance.

# A whole day is held to this error at most, so that any which is an eighth down is on record.
# How far its network usually strays then decides only who is told.
_STEADY_DAY = 0.02
# In daily counts a closure has one interval to show in, so no stop is allowed more error than
# this. Higher would miss one at a stop that has lately been erratic, and lower take less for one.
_ERRATIC_DAY = 0.18

_MEDIAN_SQUARED_NORMAL = 0.455
# With fewer places or riders than these, the median error is itself too noisy to go by.
_FEWEST_PLACES_A_SIDE, _FEWEST_RIDERS_TO_TELL = 10, 3


@dataclass(frozen=True)
class Interval:
    """The riders at a group's places in one row of a day. A count may be unknown, as NaN."""

    baseline: DayBaseline
    group: ModeGroup
    row: int
    counts: Values
    # The multiple of each place's riders that is accounted for by something else: see `categories`.
    explained: Values | None = None

    @cached_property
    def observed(self) -> Values:
        """An unknown count is taken to be as expected, so that it is evidence of nothing."""
        return np.where(np.isnan(self.counts), self.expected, self.counts)

    @property
    def start(self) -> datetime:
        return self.baseline.edges[self.row]

    @property
    def end(self) -> datetime:
        return self.baseline.edges[self.row + 1]

    @property
    def expected(self) -> Values:
        expected: Values = self.group.each.expected[self.row]
        return expected

    @cached_property
    def heard(self) -> float:
        return self.group.heard(self.observed, self.expected)

    @property
    def is_silent(self) -> bool:
        return self.heard <= SILENT_SHARE * float(self.group.whole.expected[self.row, 0])

    @property
    def usual_error(self) -> float:
        """The standard deviation of the group's level below normal, as a share of it."""
        whole = self.group.whole
        return float(np.sqrt(whole.below[self.row, 0] / (whole.expected[self.row, 0] + 1)))

    def of_level(self, level: float, apart: Mask) -> Reading:
        """The group as a whole, without the places that are `apart` in incidents of their own."""
        whole, apart = self.group.whole, apart & self.group.counted
        expected = whole.expected[self.row]
        low, high = whole.floor[self.row], whole.ceiling[self.row]
        if self.baseline.holiday:
            low = np.minimum(low, expected / _HOLIDAY_LEVEL_LEEWAY)
            most = np.maximum(expected * _HOLIDAY_LEVEL_LEEWAY, self.group.working_day[self.row])
            high = np.maximum(high, most)
        observed = np.array([max(self.heard - self.observed[apart].sum(), 0)])
        rest = np.maximum(expected - self.expected[apart].sum(), 0)
        # The network has moved only as far as both most of its places and its total have.
        moved = sorted([1, level, (observed[0] + STRAY_RIDERS) / (rest[0] + STRAY_RIDERS)])[1]
        share, spread = rest / (expected + TINY), (whole.below[self.row], whole.above[self.row])
        figures = observed, rest, moved * rest, low * share, high * share
        if self.baseline.minutes == DAY_MINUTES:
            spread = np.minimum(spread[0], 1 + _STEADY_DAY**2 * low), spread[1]
        return Reading(self.start.timestamp(), *figures, *spread)

    def of_places(self, level: float, drift: Values, usable: Mask) -> Reading:
        """A place that merely fails to follow the rest is not disrupted, so the level counts in
        full only where it excuses a change."""
        leeway = _FIRST_HOLIDAYS_PLACE_LEEWAY if self.baseline.holiday == "unfamiliar" else 1
        usual = self.expected * np.exp(drift)
        floor, ceiling = self.group.each.floor[self.row], self.group.each.ceiling[self.row]
        # A crowd that has just passed says nothing of how quiet the place will be after it.
        lifted = np.exp(np.where(floor < self.expected, np.minimum(drift, 0), drift))
        low = floor * lifted * (min(level, level**0.5) / leeway)
        # Nor does one that is late say how large it will be.
        raised = np.exp(np.where(ceiling > 2 * self.expected, np.maximum(drift, 0), drift))
        high = ceiling * raised * (max(level, level**0.5) * leeway)
        below, above = self.group.each.below[self.row], self.group.each.above[self.row]
        inflation = _variance_inflation(
            self.observed[usable], usual[usable] * level, (below + above)[usable] / 2
        )
        figures = self.observed, self.expected, self.observed
        below, above = below * inflation, above * inflation
        narrow = None
        if self.baseline.minutes == DAY_MINUTES:  # A route may be erratic by its timetable.
            narrow = np.where(
                self.group.is_stop, np.minimum(below, 1 + _ERRATIC_DAY**2 * low), below
            )
        return Reading(self.start.timestamp(), *figures, low, high, below, above, narrow)

    def allowing(self, reading: Reading, *, in_all: bool = False) -> Reading:
        """With references that take in what is explained, at each place or `in_all`. The whole
        group does not expect those riders either, since another incident counts them."""
        if (multiple := self.explained) is None:
            return reading
        if in_all:
            weights = self.expected * self.group.counted + TINY
            multiple = np.average(multiple, weights=weights, keepdims=True)
            reading = replace(reading, expected=reading.expected * multiple)
        low, high = reading.low * np.minimum(multiple, 1), reading.high * np.maximum(multiple, 1)
        return replace(reading, low=low, high=high)

    def drifted(self, level: float, drift: Values) -> Values:
        """Follow each place's slow drift through the day, so that only a break stands out."""
        hours = min(self.baseline.minutes / HOUR_MINUTES, 1)
        mean = self.expected * level + STRAY_RIDERS
        gap = np.log((self.observed + STRAY_RIDERS) / mean) - drift
        rate = (1 - (1 - _DRIFT_PER_HOUR) ** hours) * mean / (mean + _DRIFT_RIDERS_AN_HOUR * hours)
        pull = np.clip(gap, -_DRIFT_LARGEST_PULL, _DRIFT_LARGEST_PULL)
        drifted: Values = np.clip(drift + rate * pull, -_LARGEST_DRIFT, _LARGEST_DRIFT)
        return drifted


def _variance_inflation(observed: Values, mean: Values, spread: Values) -> float:
    """How many times their usual variance the places are showing: on a day like no other, all
    forecasts are poor. The calmer side decides, since a disruption unsettles only one."""
    telling = mean > _FEWEST_RIDERS_TO_TELL
    gaps = (observed - mean)[telling]
    errors = gaps * gaps / (mean * spread)[telling]
    sides = np.sort(errors[gaps < 0]), np.sort(errors[gaps >= 0])
    if min(map(len, sides)) < _FEWEST_PLACES_A_SIDE:
        return 1
    return max(1, min(float(side[len(side) // 2]) for side in sides) / _MEDIAN_SQUARED_NORMAL)
