"""The profile forecast: the network's riders, times each stop's share, times its latest run."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tapshift.arrays import TINY, Mask, Ordinals, Singles
from tapshift.batch.baseline.holidays import is_ordinary
from tapshift.batch.baseline.latest import Latest, rest_of_day
from tapshift.batch.baseline.level_shifts import LevelShifts
from tapshift.batch.baseline.network import NetworkModel
from tapshift.batch.baseline.service_days import days_of_service
from tapshift.batch.baseline.shares import DayWeights, Estimates, estimate
from tapshift.batch.baseline.table import Cells, DayTable, weekdays_of
from tapshift.batch.baseline.week import WORKING

FULL_WEEK = 7

_NO_FEATURES = np.empty((0, 0, 0), np.float32)
_STOPS_AT_ONCE = 512  # Bounds memory, and keeps the work in the processor's cache.
# Standard deviations, as shares of the forecast, for what no past error has measured.
_OCCASION_RISK, _UNSEEN_DAY_RISK, _UNSETTLED_STOP_RISK = 0.25, 0.45, 0.12

# Makes features of the steps that led to the mean, which is by day, slot and stop.
Describe = Callable[[DayTable, DayWeights, Estimates, Latest, Singles, Cells], Singles]


@dataclass(frozen=True)
class Profile:
    """Arrays by interval and stop."""

    mean: Singles
    volatility: Singles  # Of the stop, where 1 is ordinary.
    risk: Singles  # A further standard deviation, as a share of the mean.
    resting: Mask  # Whether the interval is on a rest day.
    features: Singles  # For the first intervals only, with a last axis of features.

    @classmethod
    def side_by_side(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.hstack([getattr(part, name) for part in parts]) for name in names))


def forecast_profile(table: DayTable, cells: Cells, describe: Describe | None = None) -> Profile:
    """Forecast the cells, which follow the table's."""
    model = NetworkModel.fit(table)
    weights = DayWeights.of(table, model, cells.days)
    blocks = range(0, table.riders.shape[2], _STOPS_AT_ONCE)
    parts = (table.at(slice(first, first + _STOPS_AT_ONCE)) for first in blocks)
    return Profile.side_by_side([_profile(part, model, weights, cells, describe) for part in parts])


def _profile(
    table: DayTable,
    model: NetworkModel,
    weights: DayWeights,
    cells: Cells,
    describe: Describe | None,
) -> Profile:
    shifts = LevelShifts.find(table, model)
    estimates = estimate(table, weights, shifts.levels)
    past = len(weights.days) - len(cells.days)
    usable = table.seen[-past:] & table.in_use[-past:, None]
    usable &= np.isfinite(table.network[-past:, :, None])
    expected = estimates.from_weekday[:past] * shifts.levels[-past:, None]
    normality = model.week.normality[-past:].astype(np.float32)
    latest = Latest(table.riders[-past:] * usable, expected * usable, normality)
    levels = shifts.ahead(cells.days, model)[:, None]
    mean = _corrected(estimates.from_weekday[past:] * levels, latest, weights, cells.days)
    if cells.days[0] == table.days[-1]:
        known = np.isfinite(table.network[-1])
        seen, forecast = weights.network[past - 1], weights.network[past] * known
        mean[0] *= rest_of_day(seen, forecast, int(cells.slot[0]))[:, None]
    resting = model.week.groups[weekdays_of(cells.days)] != WORKING
    unsettled = (shifts.present != 1) | (table.in_use.sum(axis=0) < FULL_WEEK)
    risk = np.hypot(_day_risk(table, model, cells.days)[:, None], unsettled * _UNSETTLED_STOP_RISK)
    constant, value = table.constants()
    mean[..., constant] = value
    mean[~days_of_service(table.served, cells.days, table.calendar)] = 0
    shape = (len(cells.day), mean.shape[2])
    return Profile(
        mean[cells.day, cells.slot],
        np.broadcast_to(latest.volatility(), shape),
        risk.astype(np.float32)[cells.day],
        np.broadcast_to(resting[cells.day, None], shape),
        describe(table, weights, estimates, latest, mean, cells) if describe else _NO_FEATURES,
    )


def _corrected(profile: Singles, latest: Latest, weights: DayWeights, days: Ordinals) -> Singles:
    past = len(latest.seen)
    likeness = weights.likeness[past:, -past:]
    likeness = likeness / (weights.likeness[past:].max(axis=1, keepdims=True) + TINY)
    newest = weights.days[past - 1]
    # Evidence fades half as fast into the future as it does into the past.
    age = newest - weights.days[:past] + (days[:, None] - newest - 1).clip(0) / 2
    return profile * latest.level(profile, likeness, age) * latest.shape(profile, likeness, age)


def _day_risk(table: DayTable, model: NetworkModel, days: Ordinals) -> Singles:
    groups = model.week.groups
    unseen = ~np.isin(groups[weekdays_of(days)], groups[weekdays_of(model.days)])
    special = ~is_ordinary(days, table.calendar)
    risk: Singles = np.maximum(unseen * _UNSEEN_DAY_RISK, special * _OCCASION_RISK)
    return risk
