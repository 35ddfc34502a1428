"""Three ways to weigh models, each from their past errors: a row a step, a column a model."""

from collections.abc import Callable

import numpy as np

from tapshift.arrays import Floats

_TINY = 1e-12


def mean(errors: Floats) -> Floats:
    return np.full(errors.shape[1], 1 / errors.shape[1])


def bates_granger(errors: Floats) -> Floats:
    """Weights in inverse proportion to mean squared error. Source: Bates and Granger (1969).

    >>> bates_granger(np.array([[1.0, 2.0], [-1.0, 2.0]])).round(2)
    array([0.8, 0.2])
    """
    precision = 1 / (np.square(errors).mean(axis=0) + _TINY)
    return np.asarray(precision / precision.sum())


def least_squares(errors: Floats) -> Floats:
    """The weights, at least zero and summing to one, that minimise the squared error |E w|^2.

    They are the non-negative minimum of |E v|^2 + (sum of v - 1)^2, scaled to sum to one.
    Source: Granger and Ramanathan (1984), with the paper's constraints.

    >>> least_squares(np.array([[1.0, -3.0, 5.0], [1.0, -3.0, 6.0]])).round(2)
    array([0.75, 0.25, 0.  ])
    """
    from scipy.optimize import nnls

    system = np.vstack([errors / (np.linalg.norm(errors) + _TINY), np.ones(errors.shape[1])])
    weights = nnls(system, np.append(np.zeros(len(errors)), 1))[0]
    return np.asarray(weights / weights.sum())


# On a tie the first is chosen, as it was the paper's best.
COMBINATIONS: dict[str, Callable[[Floats], Floats]] = {
    "bates-granger": bates_granger,
    "least-squares": least_squares,
    "mean": mean,
}
