"""Levels of weeks, in logs: those of past years, and the present one. NaN is unknown."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.arrays import Floats, Mask, Singles, column_quantiles
from tapshift.batch.baseline.credibility import over_days

WEEK, WEEKS, HALF_YEAR = 7, 52, 26
_HUBER = 0.05  # In logs. Smaller is nearer a median: safer from a storm, but noisier.
LEVEL_HALF_LIFE, _WEEKDAY_HALF_LIFE = 5, 26  # In weeks. Shorter follows sooner, and weather too.
_LATEST_WEEKS = 3  # The fewest whose median no single odd week can move.
_STEP = 0.3  # In logs. Smaller would take a run of home games for a lasting change.
NO_SEASON = 0.7  # In logs. A network that has halved is not merely on holiday.


def running_levels(weekly: Singles, network: Singles) -> Singles:
    """The network's is found apart, or its seasons would blur a place's step."""
    common = network[:, None]
    return _running_median(weekly - common, _STEP) + _running_median(common, NO_SEASON)


def _running_median(weekly: Singles, step: float) -> Singles:
    before = _continued(weekly[::-1], step)[::-1]
    padded = np.vstack([before, weekly, _continued(weekly, step)])
    return column_quantiles(sliding_window_view(padded, len(weekly), axis=0).swapaxes(1, 2), 0.5)


def _continued(weekly: Singles, step: float) -> Singles:
    """Half a year more: last year's, moved by any step since. Without a last year it is the usual
    level, unless the latest is a whole `step` from that."""
    if len(weekly) >= WEEKS:
        then = _latest(weekly[: max(len(weekly) - WEEKS, _LATEST_WEEKS)])
        return weekly[-WEEKS:-HALF_YEAR] + _if_large(_latest(weekly) - then, _STEP)
    usual = column_quantiles(weekly, 0.5)
    return np.tile(usual + _if_large(_latest(weekly) - usual, step), (HALF_YEAR, 1))


def _if_large(step: Singles, size: float) -> Singles:
    """Next to nothing of a step well under that size, and all of one well over it."""
    kept: Singles = np.nan_to_num(step**5 / (step**4 + size**4))
    return kept


def present_week(weeks: Singles) -> Singles:
    """By weekday and place, from weeks without their seasons."""
    age = np.arange(len(weeks))[::-1]
    recent = 0.5 ** (age / _WEEKDAY_HALF_LIFE)[None]
    weekly = level_of_week(weeks - means_of_weeks(weeks, recent))
    effects = means_of_weeks(weeks - weekly[:, None], recent)[0]
    since_a_step = np.nan_to_num(1 / (1 + ((weekly - _latest(weekly)) / _STEP) ** 4))
    weights = since_a_step * 0.5 ** (age / LEVEL_HALF_LIFE)[:, None]
    week: Singles = effects + huber_means(weekly, weights.astype(np.float32))
    return week


def _latest(weekly: Singles) -> Singles:
    known = np.isfinite(weekly)
    newest = known & (np.cumsum(known[::-1], axis=0)[::-1] <= _LATEST_WEEKS)
    return column_quantiles(np.where(newest, weekly, np.nan), 0.5)


def level_of_week(weeks: Singles) -> Singles:
    return column_quantiles(weeks.swapaxes(0, 1), 0.5)


def across_places(by_place: Singles) -> Singles:
    return column_quantiles(by_place.T, 0.5)


def means_of_weeks(weeks: Singles, weights: Mask | Floats) -> Singles:
    """For each row of weights, the weighted mean of the weeks that are known."""
    mass = over_days(weights.astype(np.float64), np.isfinite(weeks).astype(np.float32))
    sums = over_days(weights.astype(np.float64), np.nan_to_num(weeks))
    return (sums / np.where(mass > 0, mass, np.nan)).astype(np.float32)


def huber_means(values: Singles, weights: Singles) -> Singles:
    """Along the first axis, with far values counting ever less. NaN where nothing has weight."""
    values, known = np.nan_to_num(values), weights.any(axis=0)

    def mean_by(trust: Singles | Floats) -> Singles:
        return np.asarray((trust * values).sum(axis=0) / np.where(known, trust.sum(axis=0), 1))

    mean = mean_by(weights)
    for _ in range(3):
        gaps = (values - mean) ** 2
        mean = mean_by(weights / (np.sqrt(1 + gaps / _HUBER**2) * (1 + gaps / NO_SEASON**2)))
    return np.where(known, mean, np.nan)
