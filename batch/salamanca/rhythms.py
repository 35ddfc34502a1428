"""A stop's rhythm, as a point whose Euclidean distance from another is the paper's distance."""

import numpy as np

from tapshift.arrays import Floats, Indices
from tapshift.batch.salamanca.panel import Panel

_LAGS = 50
_DECAY = 0.05
_BLOCK_STOPS = 2000


def autocorrelations(standardised: Floats) -> Floats:
    """Each column's autocorrelations r_k, times the root of the weight w_k = p (1 - p)^k.

    Two columns are then sqrt(sum of w_k (r_k - r'_k)^2) apart.

    >>> zigzag = np.array([[1.0], [-1.0], [1.0], [-1.0]])
    >>> (autocorrelations(zigzag)[0] / np.sqrt(0.05 * 0.95 ** np.array([1, 2]))).round(2)
    array([-0.75,  0.5 ])
    """
    lags = np.arange(1, min(_LAGS, len(standardised) // 2) + 1)
    products = [np.einsum("ts,ts->s", standardised[lag:], standardised[:-lag]) for lag in lags]
    correlations = np.array(products) / np.square(standardised).sum(axis=0)
    return np.asarray(correlations.T * np.sqrt(_DECAY * (1 - _DECAY) ** lags))


def periodograms(standardised: Floats) -> Floats:
    """The share of each column's variance at each Fourier frequency.

    >>> periodograms(np.array([[1.0], [-1.0], [1.0], [-1.0]]))
    array([[0., 1.]])
    """
    power = np.abs(np.fft.rfft(standardised, axis=0)[1:]) ** 2
    return np.asarray((power / power.sum(axis=0)).T)


def rhythms(window: Panel, columns: Indices, distance: str) -> Floats:
    """A row for each of these stops."""
    describe = periodograms if distance == "periodogram" else autocorrelations
    blocks = np.split(columns, range(_BLOCK_STOPS, len(columns), _BLOCK_STOPS))
    return np.concatenate([describe(_standardised(window, block)) for block in blocks])


def _standardised(window: Panel, columns: Indices) -> Floats:
    """Missing days stay in place, at the mean, where they add nothing to any product."""
    values = window.values[:, :, columns].astype(np.float64)
    offsets = [(day - window.days[0]).days for day in window.days]
    spaced = np.zeros((offsets[-1] + 1, *values.shape[1:]))
    spaced[offsets] = (values - values.mean(axis=(0, 1))) / values.std(axis=(0, 1))
    return spaced.reshape(-1, len(columns))
