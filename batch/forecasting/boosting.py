"""One gradient-boosted correction for all stops, weighted by its recent record.

Trees learn the median of (riders - profile) / unit from the hindcasts' first days. The network's
own surprise in each hour is taken out of that target first: a few weeks hold too few such
surprises to learn from, and trees that try do harm. The correction is scaled by the factor that did
best on the newest hindcasts, in a trial that held them out (Friedman, 2001, for the boosting).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from tapshift.arrays import Singles
from tapshift.batch.baseline.credibility import credible
from tapshift.batch.baseline.profile import Profile
from tapshift.batch.forecasting.features import unit_of
from tapshift.batch.forecasting.hindcasts import Hindcast

_HELD_OUT, _LEAST_HINDCASTS = 4, 9
_LEAST_ROWS, _MOST_ROWS = 5_000, 50_000
_LEAST_RIDERS = 0.5  # Below this the median is zero, whatever the trees say.
# Errors this near those of chance alone leave less to gain than the trees cost in time.
_WORTH_LEARNING = 1.15
_WEIGHTS = np.linspace(0, 0.8, 5)


@dataclass(frozen=True)
class Booster:
    trees: Any
    weight: float

    @classmethod
    def fit(cls, record: list[Hindcast]) -> Self | None:
        """None if there is too little to learn from, or the correction did no good."""
        if len(record) < _LEAST_HINDCASTS or _over_chance(record) < _WORTH_LEARNING:
            return None
        features, target, _ = _examples(record[:-_HELD_OUT])
        if len(target) < _LEAST_ROWS:
            return None
        trial = _grow(features, target)
        features, target, unit = _examples(record[-_HELD_OUT:])
        errors = abs(target - _WEIGHTS[:, None] * _predict(trial, features)) @ unit
        weight = float(_WEIGHTS[errors.argmin()])
        return cls(_grow(*_examples(record)[:2]), weight) if weight else None

    def correct(self, profile: Profile, median: Singles) -> Singles:
        """Move the medians of the intervals that have features towards the trees' own."""
        mean = profile.mean[: len(profile.features)]
        cells = np.nonzero(mean > _LEAST_RIDERS)
        boosted = mean[cells] + _predict(self.trees, profile.features[cells]) * unit_of(mean[cells])
        corrected = median.copy()
        corrected[cells] += self.weight * (boosted - median[cells])
        return corrected


def _over_chance(record: list[Hindcast]) -> float:
    """The day-ahead error, as a multiple of a Poisson count's mean absolute deviation."""
    mean, truth = _next_days(record)
    cells = np.isfinite(truth) & (mean > _LEAST_RIDERS)
    return float(abs(truth - mean)[cells].sum() / (np.sqrt(2 / np.pi * mean[cells]).sum() + 1))


def _next_days(record: list[Hindcast]) -> tuple[Singles, Singles]:
    mean = np.concatenate([one.profile.mean[one.lead == 0] for one in record])
    return mean, np.concatenate([one.truth[one.lead == 0] for one in record])


def _grow(features: Singles, target: Singles) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor  # Slow to import.

    trees = HistGradientBoostingRegressor(
        loss="absolute_error",
        max_iter=60,
        learning_rate=0.1,
        max_leaf_nodes=15,
        min_samples_leaf=100,
        max_features=0.5,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    with threadpool_limits(1):  # More threads only spin on work this small.
        return trees.fit(features, target)


def _predict(trees: Any, features: Singles) -> Singles:
    with threadpool_limits(1):
        return (
            trees.predict(features).astype(np.float32) if len(features) else np.empty(0, np.float32)
        )


def _examples(record: list[Hindcast]) -> tuple[Singles, Singles, Singles]:
    """Features, targets and the targets' units, in riders."""
    features = np.concatenate([one.profile.features for one in record])
    mean, truth = _next_days(record)
    known = np.isfinite(truth)
    expected, seen = (part.sum(axis=1, where=known, keepdims=True) for part in (mean, truth))
    unit = unit_of(mean)
    target = (truth * credible(expected, seen, 50) - mean) / unit
    chosen = np.random.default_rng(0).permutation(np.argwhere(known & (mean > _LEAST_RIDERS)))
    cells = tuple(chosen[:_MOST_ROWS].T)
    return features[cells], target[cells], unit[cells]
