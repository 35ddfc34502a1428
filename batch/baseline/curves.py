"""Arithmetic on curves: riders by slot of the day, with NaN for slots not seen."""

import numpy as np

from tapshift.arrays import TINY, Floats


def distance(one: Floats, other: Floats) -> Floats:
    """How far curves differ, as a share of their riders, over the slots that both have.

    >>> round(float(distance(np.array([90, 110, np.nan]), np.array([110, 90, 5.0]))), 3)
    0.2
    """
    riders = np.nansum(one + other, axis=-1) / 2
    apart: Floats = np.nansum(abs(one - other), axis=-1) / (riders + TINY)
    return apart


def ratio(curves: Floats, usual: Floats) -> Floats:
    """The curves' riders over the usual ones, in the slots that the curves have."""
    expected = np.nansum(usual * np.isfinite(curves), axis=-1)
    ratios: Floats = (np.nansum(curves, axis=-1) + 1) / (expected + 1)
    return ratios


def weighted_means(weights: Floats, curves: Floats) -> Floats:
    """A mean curve for each row of weights. A slot that no curve has gets the lower of the nearest
    known ones, since what is never known is mostly the night.

    >>> weighted_means(np.ones((1, 1)), np.array([[np.nan, 5, 900, np.nan, 300, 20, np.nan]]))
    array([[  5.,   5., 900., 300., 300.,  20.,   5.]])
    """
    mass = weights @ np.isfinite(curves)
    means: Floats = weights @ np.nan_to_num(curves) / np.where(mass > 0, mass, np.nan)
    for mean in means:
        known, unknown = np.flatnonzero(np.isfinite(mean)), np.flatnonzero(np.isnan(mean))
        if len(known) and len(unknown):
            after = np.searchsorted(known, unknown)
            mean[unknown] = np.minimum(mean[known[after - 1]], mean[known[after % len(known)]])
    return means
