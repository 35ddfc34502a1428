"""The whole network's riders through a day.

    riders = the weekday's usual curve, moved by any holiday * the latest level * the latest shape

Level and shape are smoothed departures of recent days from their usual curves.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.arrays import Floats, Indices, Mask, Ordinals
from tapshift.batch.baseline.curves import ratio
from tapshift.batch.baseline.holidays import (
    MAKE_UP_DAY,
    Occasion,
    expected_rest,
    is_holiday,
    occasion_of,
)
from tapshift.batch.baseline.smoothing import smooth
from tapshift.batch.baseline.table import DayTable, weekdays_of
from tapshift.batch.baseline.week import WORKING, UsualWeek
from tapshift.calendar import Calendar

_RECENT_DAYS = 42
_LONGEST_LEAD = 7
_SETTLING_DAYS = 9
_LEVEL_LIMIT = 0.15  # How far, in logs, one working day may pull from the present level.
_OTHER_REGIME = 0.25  # A day this far from it counts half, and one further off next to nothing.
_SHAPE_LIMIT = 0.2
_SHAPE_RIDERS = 100.0  # A slot's departure is half believed when it has this many riders.
_OTHER_GROUP_LEVEL = 0.1  # What a day says about the level of days of another group,
_OTHER_GROUP_SHAPE = 0.03  # and about their shape.
_ODD_DAY = 0.2  # The least that an abnormal day says about the level.


@dataclass(frozen=True)
class NetworkModel:
    calendar: Calendar
    week: UsualWeek
    rests: list[tuple[Occasion, float]]
    # The remaining fields run over the latest ordinary days.
    days: Ordinals
    expected: Floats  # Usual riders in each slot that was seen, and zero in the others.
    levels: Floats  # The log of the day's riders over the usual.
    shapes: Floats  # The same for each slot, less the day's level.
    normality: Floats

    @classmethod
    def fit(cls, table: DayTable) -> Self:
        riders = table.network.astype(np.float64)
        occasions = [occasion_of(day, table.calendar) for day in table.days.tolist()]
        ordinary = np.array([occasion is None for occasion in occasions])
        week = UsualWeek.fit(table.days, riders, ordinary | ~ordinary.any())
        usual = week.usual[weekdays_of(table.days)]
        expected = usual * np.isfinite(riders)
        levels = ratio(riders, usual)
        shapes = (riders / levels[:, None] + _SHAPE_RIDERS) / (usual + _SHAPE_RIDERS)
        mostly_seen = expected.sum(axis=1) > 0.6 * usual.sum(axis=1)
        recent = np.flatnonzero(ordinary & mostly_seen)[-_RECENT_DAYS:]
        shown = [
            (occasion, _rest_shown(week, week.curves[day], usual[day]))
            for day, occasion in enumerate(occasions)
            if occasion and mostly_seen[day] and usual[day].sum() > 1.2 * week.quietest.sum()
        ]
        return cls(
            table.calendar,
            week,
            shown if ordinary.any() else [],
            table.days[recent],
            expected[recent],
            np.log(levels[recent]),
            np.nan_to_num(np.log(shapes[recent])).clip(-_SHAPE_LIMIT, _SHAPE_LIMIT),
            week.normality[recent],
        )

    def keeps(self, days: Ordinals) -> Mask:
        """Whether each day is a holiday that it runs more like a rest day than a working one."""
        kept = is_holiday(days, self.calendar)
        occasions = filter(None, (occasion_of(day, self.calendar) for day in days[kept].tolist()))
        kept[kept] = [expected_rest(occasion, self.rests) >= 1 / 2 for occasion in occasions]
        return kept

    def usual(self, day: int) -> Floats:
        """The day's riders by slot, before the latest level and shape."""
        curve: Floats = self.week.usual[(day - 1) % 7]
        occasion = occasion_of(day, self.calendar)
        if occasion is None:
            return curve
        if occasion.kind == MAKE_UP_DAY:
            working: Floats = self.week.usual[self.week.groups == WORKING].mean(axis=0)
            return working
        rest = expected_rest(occasion, self.rests)
        return curve + min(rest, 1) * (self.week.quietest * min(2 - rest, 1) - curve)

    def forecast(self, day: int) -> Floats:
        """The day's riders by slot, from the days before it."""
        count = int((self.days < day).sum())
        if not count:
            return self.usual(day)
        days, lead = self.days[:count], min(day - int(self.days[count - 1]), _LONGEST_LEAD)
        groups = self.week.groups[weekdays_of(np.append(days, day))]
        trust = np.where(groups[:, None] == groups[:-1], 1, _OTHER_GROUP_SHAPE)
        trust = trust * self.normality[:count]
        shape = smooth(days, self.shapes[:count], trust, self.expected[:count], lead)
        riders: Floats = self.usual(day) * np.exp(self._level(groups, lead) + shape)
        return riders

    def _level(self, groups: Indices, lead: int) -> float:
        """`groups` are those of the days to use, then of the day to forecast."""
        count = len(groups) - 1
        levels, working = self.levels[:count], groups[:-1] == WORKING
        present = _present_level(levels[working]) if working.any() else 0.0
        near = 1 / (1 + ((levels - present) / _OTHER_REGIME) ** 4)
        limit = np.where(working, _LEVEL_LIMIT, 2 * _LEVEL_LIMIT)
        departures = (levels - present).clip(-limit, limit)[:, None]
        trust = np.where(groups[:, None] == groups[:-1], 1, _OTHER_GROUP_LEVEL)
        trust = trust * np.maximum(self.normality[:count], _ODD_DAY) * near
        importance = (self.expected[:count].sum(axis=1) * near)[:, None]
        return present + float(smooth(self.days[:count], departures, trust, importance, lead)[0])


def _present_level(levels: Floats) -> float:
    """The median of the last two levels and the settled one: two days in a row make a change.

    >>> _present_level(np.array([0, 0, 0, 0, -1.0])), _present_level(np.array([0, 0, 0, -1, -1.0]))
    (0.0, -1.0)
    """
    return float(np.median([*levels[-2:], np.median(levels[-_SETTLING_DAYS:])]))


def _rest_shown(week: UsualWeek, curve: Floats, usual: Floats) -> float:
    """Up to 1, the part of the way to the quietest day; past 1, the share lost beyond that."""
    size, quietest = float(ratio(curve, usual)), week.quietest.sum() / usual.sum()
    return float(max(1 - size, 0) / (1 - quietest) if size > quietest else 2 - size / quietest)
