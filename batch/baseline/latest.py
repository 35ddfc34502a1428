"""Corrections from how each stop has run against its profile in the latest days and hours."""

from dataclasses import dataclass

import numpy as np

from tapshift.arrays import TINY, Floats, Singles
from tapshift.batch.baseline.credibility import credible, over_days, whole_day, with_neighbours
from tapshift.batch.baseline.shares import ordinary_variance

_LEVEL_HALF_LIFE, _SHAPE_HALF_LIFE = 2.0, 3.0  # In days.
_UNLIKE_DAY = 0.15  # What any day says about the level of any other.
_LEVEL_LIMIT = 0.25  # The most that one day's departure is believed, as a share of its riders.
_HOURS_HALF_LIFE = 2.0  # Of the weight of the latest hours,
_HOURS_FADE = 6.0  # and of their effect on the hours to come.


@dataclass(frozen=True)
class Latest:
    """Riders `seen` on the latest days and those the profile `expected`; both zero if unseen."""

    seen: Singles
    expected: Singles
    normality: Singles  # Of each day, for the network.

    def level(self, profile: Singles, likeness: Floats, age: Floats) -> Singles:
        """A factor for each day of `profile` and each stop."""
        weights = (np.sqrt(likeness) + _UNLIKE_DAY) * 0.5 ** (age / _LEVEL_HALF_LIFE)
        expected = whole_day(self.expected)
        limit = _LEVEL_LIMIT * expected + 2 * np.sqrt(expected)
        seen = whole_day(self.seen).clip(expected - limit, expected + limit)
        prior_weight = 0.35 * whole_day(profile) + 150
        return credible(over_days(weights, seen), over_days(weights, expected), prior_weight)

    def shape(self, profile: Singles, likeness: Floats, age: Floats) -> Singles:
        """A factor for each day, slot and stop of `profile`, apart from the level."""
        weights = likeness * 0.5 ** (age / _SHAPE_HALF_LIFE)
        limit = 3 * np.sqrt(ordinary_variance(self.expected))
        seen = self.seen.clip(self.expected - limit, self.expected + limit)
        expected = self.expected * credible(whole_day(seen), whole_day(self.expected), TINY)
        seen, expected = (with_neighbours(over_days(weights, x), 0.4) for x in (seen, expected))
        return credible(seen, expected, 1.5 * with_neighbours(profile, 0.4) + 200)

    def volatility(self) -> Singles:
        """Each stop's absolute error over that of an ordinary stop of its size."""
        deviation = np.sqrt(ordinary_variance(self.expected))
        errors = np.minimum(abs(self.seen - self.expected), 3 * deviation)
        error, ordinary = (self.normality @ part.sum(axis=1) for part in (errors, 0.7 * deviation))
        prior_weight = 0.3 + 1 / self.seen.shape[1]  # A few daily counts prove little.
        return credible(error, ordinary, prior_weight * ordinary + 20)


def rest_of_day(seen: Singles, expected: Singles, slots_gone: int) -> Singles:
    """Factors for the slots of a day under way, from how the network's latest hours ran.

    >>> rest_of_day(np.full(24, 500.0), np.full(24, 1000.0), slots_gone=8)[[8, 14]].round(2)
    array([0.58, 0.79])
    """
    lead = (np.arange(len(seen)) - slots_gone).astype(np.float32)
    weights = np.where(lead < 0, 0.5 ** (abs(lead + 1) / _HOURS_HALF_LIFE), 0)
    ratio = credible(weights @ seen, weights @ expected, 0.5 * expected.max() + 100)
    factors: Singles = 1 + (ratio.clip(0, 2) - 1) * 0.5 ** (lead.clip(0) / _HOURS_FADE)
    return factors
