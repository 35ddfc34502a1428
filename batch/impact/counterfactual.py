"""The riders that a place would have had, from its controls.

It is the mean of two estimates that err differently: a synthetic control (Abadie, Diamond and
Hainmueller, 2010), by non-negative least squares, and a ridge regression on logs. Both weigh recent
days most, and the place's own odd days least (Huber's weights).
"""

import numpy as np
from scipy.optimize import nnls

from tapshift.arrays import Floats, Indices

_HALF_LIFE = 90.0  # Days. Shorter follows a drifting place, but forgets last year's season.
_YEAR, _SEASON_MARGIN, _SEASON_WEIGHT = 364, 7, 0.5  # More would forget that places drift.
_PENALTY = 0.002  # Of the ridge, for each day's weight. Lower fits the controls' chance.
_HUBER = 1.5  # Standard deviations, past which a day counts for less.
_LEVEL_HALF_LIFE = 10.0  # Days, for the error that the fit has lately been making,
_LEVEL_KEPT = 0.6  # and the part of that which goes on.


def counterfactual(riders: Floats, controls: Floats, weekdays: Indices) -> Floats:
    """For every day of the `controls`' logs, from the place's `riders` on the first of them."""
    before, target = len(riders), np.log1p(riders)
    age = np.arange(before)[::-1]
    recency = 0.5 ** (age / _HALF_LIFE)
    # The same weeks of last year show how the place and its controls take this season.
    recency += _SEASON_WEIGHT * (
        (age >= _YEAR - 1 - (len(controls) - before) - _SEASON_MARGIN) & (before > _YEAR / 2)
    )
    features = np.hstack([controls, weekdays[:, None] == np.arange(7)])
    weights = recency
    for _ in range(3):
        logs = _ridge(features, target, weights)
        weights = recency * _huber(target - logs[:before])

    levels, root = np.exp(controls), np.sqrt(weights)
    scaled = levels / levels[:before].mean(axis=0)
    mix, _ = nnls(scaled[:before] * root[:, None], riders * root, maxiter=30 * scaled.shape[1])
    logs = np.log1p((np.expm1(logs).clip(0) + scaled @ mix) / 2)
    lately = weights / recency * 0.5 ** (age / _LEVEL_HALF_LIFE)
    error = np.average(target - logs[:before], weights=lately * (np.expm1(logs[:before]) + 1))
    logs[before:] += _LEVEL_KEPT * error
    expected: Floats = np.expm1(logs).clip(0)
    return expected


def _ridge(features: Floats, target: Floats, weights: Floats) -> Floats:
    centred = features - np.average(features[: len(target)], axis=0, weights=weights)
    past, mean = centred[: len(target)], np.average(target, weights=weights)
    gram = past.T * weights @ past + _PENALTY * weights.sum() * np.eye(past.shape[1])
    fitted: Floats = mean + centred @ np.linalg.solve(gram, past.T * weights @ (target - mean))
    return fitted


def _huber(errors: Floats) -> Floats:
    limit = _HUBER * 1.4826 * np.median(abs(errors)) + 1e-3
    weights: Floats = limit / np.maximum(abs(errors), limit)
    return weights
