"""Quantiles of an overdispersed count: the negative binomial, by Cornish and Fisher's expansion.

With mean m, variance d*m and z the normal quantile, the count's quantile is close to

    m + z * sqrt(d*m) + (z^2 - 1) * (2d - 1) / 6

and is exactly zero while P(0) = d^(-m / (d - 1)) reaches the probability.
"""

from statistics import NormalDist

import numpy as np

from tapshift.arrays import Singles


def count_quantile(mean: Singles, dispersion: Singles, probability: float) -> Singles:
    """Not yet rounded to whole riders. `dispersion` is the variance over the mean.

    >>> count_quantile(np.array([0.6, 3.0, 100.0]), np.array(2.0), 0.5).round()
    array([  0.,   2., 100.])
    """
    z = NormalDist().inv_cdf(probability)
    # Past a standard deviation as large as the mean, the expansion stops being ordered.
    dispersion = dispersion.clip(1.001, mean + 3)
    quantile = mean + z * np.sqrt(dispersion * mean) + (z * z - 1) * (2 * dispersion - 1) / 6
    chance_of_none = dispersion ** (-mean / (dispersion - 1))
    return np.where(chance_of_none >= probability, 0, np.maximum(quantile, 0.51))
