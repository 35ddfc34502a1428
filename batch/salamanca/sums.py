"""Running sums from which every statistic of a stop and its representative follows.

A `pairs` array is indexed [stop, step, series]: series 0 is the stop and 1 its representative.
The sums are those of each series, and of each product of two values up to `DEPTH` steps apart.
Counts are whole numbers, so adding and removing days is exact and no error builds up.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.arrays import Floats, Mask

MOST_LAGS = 7  # Of differences, in either test.
DEPTH = MOST_LAGS + 1  # Of levels.
_PRODUCTS = (DEPTH + 1) * 4
TERMS = 1 + 2 * (DEPTH + 1)


def sums_of(pairs: Floats) -> Floats:
    """A row for each stop: the lagged products, then the two totals."""
    steps = pairs.shape[1]
    products = [pairs[:, lag:].mT @ pairs[:, : max(steps - lag, 0)] for lag in range(DEPTH + 1)]
    return np.hstack([np.stack(products, axis=1).reshape(-1, _PRODUCTS), pairs.sum(axis=1)])


def slide(sums: Floats, pairs: Floats, dropped: int, added: int) -> Floats:
    """Move a window on. `pairs` runs from the old window's start to the new window's end.

    Only the steps at its two ends are read.

    >>> pairs = np.arange(80.0).reshape(1, 40, 2) % 7
    >>> np.array_equal(slide(sums_of(pairs[:, :35]), pairs, 3, 5), sums_of(pairs[:, 3:]))
    True
    """
    old_end = pairs.shape[1] - added
    head, tail = pairs[:, : dropped + DEPTH], pairs[:, old_end - DEPTH :]
    leaving = sums_of(head) - sums_of(head[:, dropped:])
    arriving = sums_of(tail) - sums_of(tail[:, :DEPTH])
    return sums - leaving + arriving


def level(lag: int) -> Floats:
    """The two rows that pick the stop's and the representative's value `lag` steps back."""
    return np.eye(TERMS)[1 + 2 * lag : 3 + 2 * lag]


def change(lag: int) -> Floats:
    return level(lag) - level(lag + 1)


CONSTANT = np.eye(TERMS)[:1]


@dataclass(frozen=True)
class Moments:
    """Sums of z z' for each stop, where z holds 1 and both series at lags 0 to `DEPTH`.

    With zeros imagined on both sides of the window, each sum is one of the running sums. The few
    steps that reach past its ends are then taken out again.
    """

    steps: int
    to_end: Floats  # Over all the window's steps.
    opening: Floats  # z at the first `DEPTH` steps, whose lags reach before the window.

    @classmethod
    def of(cls, sums: Floats, pairs: Floats) -> Self:
        count, steps, _ = pairs.shape
        products = sums[:, :_PRODUCTS].reshape(count, DEPTH + 1, 2, 2)
        both_ways = np.concatenate([products[:, :0:-1].mT, products], axis=1)
        lags = np.arange(DEPTH + 1)
        blocks = both_ways[:, DEPTH + lags[None, :] - lags[:, None]]
        padded = np.empty((count, TERMS, TERMS))
        padded[:, 1:, 1:] = blocks.transpose(0, 1, 3, 2, 4).reshape(count, TERMS - 1, TERMS - 1)
        padded[:, 0, 1:] = padded[:, 1:, 0] = np.tile(sums[:, _PRODUCTS:], DEPTH + 1)
        padded[:, 0, 0] = steps + DEPTH
        zeros = np.zeros((count, DEPTH, 2))
        closing = _terms(np.concatenate([pairs[:, -DEPTH:], zeros], axis=1))
        opening = _terms(np.concatenate([zeros, pairs[:, :DEPTH]], axis=1))
        return cls(steps, padded - closing.mT @ closing, opening)

    def products(self, variables: Floats, first_step: int) -> Floats:
        """Cross products, from `first_step` on, of variables given as rows of weights on z."""
        skipped = self.opening[:, :first_step] @ variables.mT
        return np.asarray(variables @ self.to_end @ variables.mT - skipped.mT @ skipped)

    def select(self, stops: Mask) -> Self:
        return type(self)(self.steps, self.to_end[stops], self.opening[stops])


def _terms(pairs: Floats) -> Floats:
    """z at each step that has `DEPTH` steps before it."""
    steps = pairs.shape[1]
    lagged = [pairs[:, DEPTH - lag : steps - lag] for lag in range(DEPTH + 1)]
    return np.concatenate([np.ones((len(pairs), steps - DEPTH, 1)), *lagged], axis=2)


def residual_products(products: Floats, regressors: int) -> Floats:
    """Cross products of the later variables, after regression on the first `regressors`."""
    given, cross = products[:, :regressors, :regressors], products[:, :regressors, regressors:]
    explained = cross.mT @ np.linalg.solve(given, cross)
    return np.asarray(products[:, regressors:, regressors:] - explained)
