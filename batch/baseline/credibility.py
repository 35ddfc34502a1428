"""Bühlmann's credibility, in its gamma-Poisson form.

A guess is corrected by the factor (riders seen + k) / (riders it expected + k), where the prior
weight k is the number of riders at which the evidence counts as much as the guess.
"""

from functools import cache

import numpy as np

from tapshift.arrays import Floats, Singles

_REACH = 3  # Slots further apart than this say nothing of each other.


def credible(seen: Singles, expected: Singles, prior_weight: Singles | float) -> Singles:
    """
    >>> credible(np.array([2.0, 2000.0]), np.array([1.0, 1000.0]), prior_weight=10).round(2)
    array([1.09, 1.99])
    """
    return (seen + prior_weight) / (expected + prior_weight)


def over_days(weights: Floats, cube: Singles) -> Singles:
    """For each row of weights, the weighted sum of the cube's days."""
    sums = weights.astype(np.float32) @ cube.reshape(len(cube), -1)
    return sums.reshape(len(weights), *cube.shape[1:])


def whole_day(cube: Singles) -> Singles:
    totals: Singles = cube.sum(axis=1, keepdims=True)
    return totals


def with_neighbours(cube: Singles, weight: float) -> Singles:
    """Each slot plus those around it, which count `weight` times less with each step."""
    return _kernel(cube.shape[1], weight) @ cube


@cache
def _kernel(slots: int, weight: float) -> Singles:
    steps = abs(np.arange(slots)[:, None] - np.arange(slots))
    return np.where(steps <= _REACH, weight**steps, 0).astype(np.float32)
