"""The level that places have in common: 0.9 when rain keeps one rider in ten at home.

It is a mode, found by mean shift (Fukunaga and Hostetler, 1975): the ratio of observed to
expected riders among the places that lie within chance of the level, repeated until it settles.
The search starts from normal, and stays there if a fair part of the network does. A median would
follow the closed stops once they were half of all, and make surges of the rest.
"""

import numpy as np

from tapshift.arrays import Mask, Values

_RELATIVE_VARIANCE = 0.1**2  # Of a busy place on an ordinary day.
_WITHIN_DEVIATIONS = 2.5  # Wider lets disrupted places pull the level; narrower makes it jumpy.
_ROUNDS = 3  # It has settled by then.
_FAIR_PART = 0.2  # Higher would take many closed stops for a fall of the whole network.
_PRIOR_RIDERS = 2  # Keeps an empty night at its first guess.


def common_level(observed: Values, expected: Values, usable: Mask) -> Values:
    """The level of each row of places, keeping a last axis of one.

    >>> expected, usable = np.full(13, 400.0), np.full(13, True)
    >>> common_level(np.repeat([0.0, 400.0], [7, 6]), expected, usable).round(2).item()
    1.0
    >>> common_level(expected / 4, expected, usable).round(2).item()
    0.25
    """
    weights = usable / (1 + _RELATIVE_VARIANCE * expected)  # No one busy place decides alone.
    seen, due = weights * observed, weights * expected
    normal = np.ones((*observed.shape[:-1], 1), expected.dtype)

    def settle(level: Values) -> tuple[Values, Values]:
        for _ in range(_ROUNDS):
            mean = level * expected
            variance = mean * (1 + _RELATIVE_VARIANCE * mean)
            near = np.abs(observed - mean) < _WITHIN_DEVIATIONS * np.sqrt(variance) + 1
            chosen = near.astype(due.dtype)
            support = _total(due, chosen)
            level = _ratio(_total(seen, chosen), support, level)
        return level, support

    level, support = settle(normal)
    all_due = _total(expected, weights)
    holds = support >= _FAIR_PART * all_due
    if holds.all():
        return level
    return np.where(holds, level, settle(_ratio(_total(observed, weights), all_due, normal))[0])


def _total(values: Values, weights: Values) -> Values:
    total: Values = np.vecdot(values, weights)[..., None]
    return total


def _ratio(seen: Values, due: Values, guess: Values) -> Values:
    return (seen + _PRIOR_RIDERS * guess) / (due + _PRIOR_RIDERS)
