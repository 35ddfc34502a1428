"""Arithmetic on curves: riders by slot of the day, with NaN for slots not seen."""

import numpy as np

from tapshift.batch.forecasting.arrays import TINY, Reals


def distance(one: Reals, other: Reals) -> Reals:
    """How far curves differ, as a share of their riders, over the slots that both have.

    >>> round(float(distance(np.array([90, 110, np.nan]), np.array([110, 90, 5.0]))), 3)
    0.2
    """
    riders = np.nansum(one + other, axis=-1) / 2
    apart: Reals = np.nansum(abs(one - other), axis=-1) / (riders + TINY)
    return apart


def ratio(curves: Reals, usual: Reals) -> Reals:
    """The curves' riders over the usual ones, in the slots that the curves have."""
    expected = np.nansum(usual * np.isfinite(curves), axis=-1)
    ratios: Reals = (np.nansum(curves, axis=-1) + 1) / (expected + 1)
    return ratios


def median(curves: Reals) -> Reals:
    """Each slot's median over the curves that have it; much quicker than `np.nanmedian`."""
    if not len(curves):
        return np.full(curves.shape[1], np.nan)
    ordered, count = np.sort(curves, axis=0), np.isfinite(curves).sum(axis=0)
    middle: Reals = np.take_along_axis(ordered, np.array([(count - 1) // 2, count // 2]), 0).mean(0)
    return middle


def weighted_means(weights: Reals, curves: Reals) -> Reals:
    """A mean curve for each row of weights. A slot that no curve has gets the average slot."""
    mass = weights @ np.isfinite(curves)
    means = weights @ np.nan_to_num(curves) / np.where(mass > 0, mass, np.nan)
    return np.where(mass > 0, means, np.nanmean(means, axis=-1, keepdims=True))
