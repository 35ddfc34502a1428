"""The whole network's riders through a day.

    riders = the weekday's usual curve, moved by any holiday * the latest level * the latest shape

Level and shape are smoothed departures of recent days from their usual curves.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.batch.forecasting.arrays import Days, Reals
from tapshift.batch.forecasting.curves import ratio
from tapshift.batch.forecasting.days import DayTable, weekdays_of
from tapshift.batch.forecasting.holidays import Occasion, expected_rest, occasion_of
from tapshift.batch.forecasting.smoothing import smooth
from tapshift.batch.forecasting.week import UsualWeek
from tapshift.calendar import Calendar

_RECENT_DAYS = 42
_LEVEL_LIMIT = 0.12  # How far, in logs, one day may pull the level from the median of five.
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
    days: Days
    expected: Reals  # Usual riders in each slot that was seen, and zero in the others.
    levels: Reals  # The log of the day's riders over the usual.
    shapes: Reals  # The same for each slot, less the day's level.
    normality: Reals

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
            _without_lone_jumps(np.log(levels[recent])),
            np.nan_to_num(np.log(shapes[recent])).clip(-_SHAPE_LIMIT, _SHAPE_LIMIT),
            week.normality[recent],
        )

    def usual(self, day: int) -> Reals:
        """The day's riders by slot, before the latest level and shape."""
        curve: Reals = self.week.usual[(day - 1) % 7]
        occasion = occasion_of(day, self.calendar)
        if occasion is None:
            return curve
        rest = expected_rest(occasion, self.rests)
        return curve + min(rest, 1) * (self.week.quietest * min(2 - rest, 1) - curve)

    def forecast(self, day: int) -> Reals:
        earlier = self.days < day
        if not earlier.any():
            return self.usual(day)
        days, expected, normality = (
            self.days[earlier],
            self.expected[earlier],
            self.normality[earlier],
        )
        groups = self.week.groups[weekdays_of(np.append(days, day))]
        alike = groups[:, None] == groups[:-1]
        lead = min(day - int(days[-1]), 7)
        level = smooth(
            days,
            self.levels[earlier, None],
            np.where(alike, 1, _OTHER_GROUP_LEVEL) * np.maximum(normality, _ODD_DAY),
            expected.sum(axis=1, keepdims=True),
            lead,
        )
        trust = np.where(alike, 1, _OTHER_GROUP_SHAPE) * normality
        shape = smooth(days, self.shapes[earlier], trust, expected, lead)
        riders: Reals = self.usual(day) * np.exp(level + shape)
        return riders


def _rest_shown(week: UsualWeek, curve: Reals, usual: Reals) -> float:
    """Up to 1, the part of the way to the quietest day; past 1, the share lost beyond that."""
    size, quietest = float(ratio(curve, usual)), week.quietest.sum() / usual.sum()
    return float(max(1 - size, 0) / (1 - quietest) if size > quietest else 2 - size / quietest)


def _without_lone_jumps(levels: Reals) -> Reals:
    """Hold each level near the median of its last five, unless the day before went as far."""
    if not len(levels):
        return levels
    windows = sliding_window_view(np.pad(levels, (4, 0), constant_values=np.median(levels[:5])), 5)
    centre, before = np.median(windows, axis=1), windows[:, -2]
    low, high = np.minimum(centre, before), np.maximum(centre, before)
    return levels.clip(low - _LEVEL_LIMIT, high + _LEVEL_LIMIT)
