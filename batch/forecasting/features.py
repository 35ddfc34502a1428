"""What the boosted correction sees: simple rival forecasts, as departures from the profile.

Departures are in units of the profile's ordinary error, so that one model serves all stops.
"""

import numpy as np

from tapshift.arrays import TINY, Singles
from tapshift.batch.baseline.latest import Latest
from tapshift.batch.baseline.shares import DayWeights, Estimates, ordinary_variance
from tapshift.batch.baseline.table import Cells, DayTable, weekdays_of

_LIKE_DAYS, _WEEKS = 5, 4
_HALF_LIFE = 14.0


def unit_of(mean: Singles) -> Singles:
    unit: Singles = np.sqrt(ordinary_variance(mean) + 0.1)
    return unit


def describe(
    count: int,
    table: DayTable,
    weights: DayWeights,
    estimates: Estimates,
    latest: Latest,
    mean: Singles,
    cells: Cells,
) -> Singles:
    """Features by interval and stop, for the first `count` cells. `mean` is by day and slot."""
    day, slot, past = cells.day[:count], cells.slot[:count], len(latest.seen)
    surprise = (latest.seen - latest.expected) / unit_of(latest.expected)
    of_stop = [latest.volatility(), surprise[-1].mean(axis=0), surprise[-2:].mean(axis=(0, 1))]
    by_day = []
    for ahead in range(day.max() + 1):
        profile, row = mean[ahead], past + ahead
        steps = estimates.from_all_days, estimates.from_like_days, estimates.from_weekday
        rivals = [step[row] for step in steps] + _rivals(table, weights, row, profile)
        departures = [(rival - profile) / unit_of(profile) for rival in rivals]
        features = np.broadcast_arrays(profile, surprise[-1], *of_stop, *departures)
        by_day.append(np.stack(features, axis=-1))
    return np.array(by_day, np.float32)[day, slot]


def _rivals(table: DayTable, weights: DayWeights, row: int, profile: Singles) -> list[Singles]:
    """Medians and last values of like days and of the weekday, as seen and rescaled."""
    age = table.days[-1] - table.days
    relevance = weights.likeness[row] * 0.5 ** (age / _HALF_LIFE) * (table.days < weights.days[row])
    alike = np.sort(np.argsort(-relevance)[:_LIKE_DAYS])
    weekday = (weekdays_of(table.days) == weekdays_of(weights.days)[row]) & (relevance > 0)
    rivals = []
    for days in (alike, np.flatnonzero(weekday)[-_WEEKS:] if weekday.any() else alike):
        usable = table.seen[days] & table.in_use[days, None]
        scale = weights.network[row] / (np.nan_to_num(table.network[days]) + TINY)
        seen = np.where(usable, table.riders[days], profile)
        rescaled = np.where(usable, seen * scale.clip(0, 4)[..., None], profile)
        rivals += [seen[-1], np.median(seen, axis=0), np.median(rescaled, axis=0)]
        rivals.append(profile + rescaled.std(axis=0))
    return rivals
