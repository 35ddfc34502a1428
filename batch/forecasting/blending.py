"""How much of a rival forecast each stop should take, by their recent records."""

import numpy as np

from tapshift.arrays import Singles

_WEIGHTS = np.array([0, 0.25, 0.5, 0.75, 1], np.float32)
# Among hundreds of stops some rivals win by luck, and maps are judged on days they were fitted on.
_LEAST_GAIN = 0.1


def blend(own: Singles, rival: Singles, weight: Singles) -> Singles:
    """Where the rival has no forecast, the stop's own stands."""
    mixed: Singles = own + weight * np.nan_to_num(rival - own)
    return mixed


def blend_weights(truth: Singles, own: Singles, rival: Singles) -> tuple[Singles, float]:
    """Each stop's weight for the rival, and the share of all absolute error that they save.

    The arrays run over intervals and stops, with NaN for unknown.

    >>> truth = np.full((30, 2), 100.0)
    >>> weights, saved = blend_weights(truth, truth + 10, truth + [-10, 30])
    >>> weights.tolist(), round(saved, 2)
    ([0.5, 0.0], 0.5)
    """
    errors = np.array([np.nansum(abs(truth - blend(own, rival, w)), axis=0) for w in _WEIGHTS])
    saved = errors[0] - errors.min(axis=0)
    worthwhile = saved > _LEAST_GAIN * errors[0] + 1
    weights = np.where(worthwhile, _WEIGHTS[errors.argmin(axis=0)], 0)
    return weights, float(saved[worthwhile].sum() / (errors[0].sum() + 1))
