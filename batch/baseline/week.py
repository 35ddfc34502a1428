"""The network's usual week: a curve for each weekday, learned with the trend taken out.

Working days share one curve, and each departs from it as far as its own days prove. Holidays and
abnormal days count for almost nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.arrays import Floats, Indices, Mask, Ordinals, column_medians
from tapshift.batch.baseline.curves import distance, ratio, weighted_means
from tapshift.batch.baseline.table import weekdays_of

WORKING = -1  # The group of the working days. Each rest day is a group of its own.

_USUAL_SIZE = np.array([1, 1, 1, 1, 1, 0.65, 0.48])  # Stands in for weekdays not yet seen.
_SATURDAY_AND_SUNDAY = np.array([5, 6])
_DISTINCT = 0.15  # The distance from the median weekday that marks a rest day.
_ABNORMAL = 2.5  # In multiples of the median day's distance from its like.
_HALF_LIFE = 42.0
_SHAPE_PRIOR_DAYS = 0.7  # A weekday's own shape counts as much as its group's after this many days,
_SIZE_PRIOR_DAYS = 1.0  # and its own size after this many.
_REST_FOLLOWS = 0.7  # Rest days move with the trend of working days to this power.


@dataclass(frozen=True)
class UsualWeek:
    groups: Indices  # For each weekday.
    usual: Floats  # Weekdays by slots.
    curves: Floats  # The days learned from, by slots, brought to the latest level.
    trend: Floats  # For each of those days, its level over the latest.
    normality: Floats  # For each of those days, from 0 to 1.

    @classmethod
    def fit(cls, days: Ordinals, riders: Floats, ordinary: Mask) -> Self:
        weekdays = weekdays_of(days)
        groups = _group_weekdays(riders, weekdays, ordinary)
        group = groups[weekdays]
        guides = ordinary & (group == WORKING) & (np.isfinite(riders).mean(axis=1) > 0.5)
        trend = _trend(days[guides], ratio(riders[guides], column_medians(riders[guides])), days)
        curves = riders / (trend ** np.where(group == WORKING, 1, _REST_FOLLOWS))[:, None]
        medians = {one: column_medians(curves[ordinary & (group == one)]) for one in set(group)}
        normality = _normality(curves, np.array([medians[one] for one in group]), weekdays)
        weights = normality * np.where(ordinary, 1, 1e-3)
        return cls(groups, _usual_curves(days, curves, weights, groups), curves, trend, normality)

    @property
    def quietest(self) -> Floats:
        """The curve of the quieter rest day: Sunday, in most places."""
        resting = self.usual[self.groups != WORKING]
        curve: Floats = resting[resting.sum(axis=1).argmin()]
        return curve


def _group_weekdays(riders: Floats, weekdays: Indices, ordinary: Mask) -> Indices:
    """Saturday and Sunday are the rest days, unless three weeks show that other days are."""
    resting = _SATURDAY_AND_SUNDAY
    if np.bincount(weekdays[ordinary], minlength=7).min() >= 3:
        by_weekday = (riders[ordinary & (weekdays == one)] for one in range(7))
        medians = np.array([column_medians(curves) for curves in by_weekday])
        apart = distance(medians, column_medians(medians))
        if np.sort(apart)[-2] > max(_DISTINCT, 2 * apart[resting].min()):
            resting = np.argsort(apart)[-2:]
    groups = np.full(7, WORKING)
    groups[resting] = resting
    return groups


def _trend(known: Ordinals, levels: Floats, days: Ordinals) -> Floats:
    """The running median of five levels, over the latest one."""
    if len(known) < 3:
        return np.ones(len(days))
    running = np.sort(sliding_window_view(np.pad(levels, 2, "reflect"), 5), axis=1)[:, 2]
    trend: Floats = np.interp(days, known, running / running[-1])
    return trend


def _normality(curves: Floats, medians: Floats, weekdays: Indices) -> Floats:
    """A day is normal if it is like its group's median, or like its weekday a week or two away."""
    apart = distance(curves, medians)
    for weekday in range(7):
        (own,) = np.nonzero((weekdays == weekday) & (np.isfinite(curves).mean(axis=1) > 0.7))
        between = distance(curves[own[1:]], curves[own[:-1]])
        for side in (own[1:], own[:-1]):
            apart[side] = np.minimum(apart[side], between)
    normality: Floats = 1 / (1 + (apart / (_ABNORMAL * max(np.median(apart), 0.02))) ** 4)
    return normality


def _usual_curves(days: Ordinals, curves: Floats, weights: Floats, groups: Indices) -> Floats:
    weekdays = weekdays_of(days)
    own = weekdays == np.arange(7)[:, None]
    working = groups == WORKING
    # Other groups count only where a weekday's own has no data: the other rest day, then any.
    strangers = np.where(working[:, None] == working[weekdays], 1e-4, 1e-8)
    kin = np.where(groups[:, None] == groups[weekdays], 1, strangers)
    sizes = np.where(working, 1, _USUAL_SIZE)
    sized = curves / sizes[weekdays, None]
    recent = weights * 0.5 ** ((days[-1] - days) / _HALF_LIFE)
    pooled = weighted_means(kin * recent, sized)
    alone = weighted_means((own + 1e-4 * kin) * recent, sized)
    size = ratio(alone, pooled)[:, None]
    shape = (alone / size + 1) / (pooled + 1)
    count = (own @ weights)[:, None]
    size = 1 + (size - 1) * count / (count + _SIZE_PRIOR_DAYS)
    shape = 1 + (shape - 1) * count / (count + _SHAPE_PRIOR_DAYS)
    usual: Floats = pooled * size * shape * sizes[:, None]
    return usual
