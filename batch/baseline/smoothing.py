"""Exponential smoothing whose memory is chosen by its own record.

With half-life h, the forecast of a series x is sum(w_d x_d) / sum(w_d), where
w_d = trust_d * 2^(-age_d / h). Several half-lives are tried on the past, at the same lead as the
forecast wanted, and averaged with weights that fall exponentially with their absolute error
(Cesa-Bianchi and Lugosi's exponentially weighted average forecaster).
"""

import numpy as np

from tapshift.arrays import Floats, Ordinals

_HALF_LIVES = np.array([0.7, 1.5, 3.0, 7.0, 20.0])
_EAGERNESS = 0.5  # How fast a half-life loses its say, for each day's worth of extra error.
_PRIOR_WEIGHT = 0.03  # The weight of an imagined day on which the series was zero.


def smooth(days: Ordinals, series: Floats, trust: Floats, importance: Floats, lead: int) -> Floats:
    """Forecast departures from normal, `lead` days after the last.

    `series` and `importance` (what an error there costs) are days by columns. `trust[t, d]` is
    how much day `d` says about day `t`, with one more row for the day forecast.

    >>> days, rising = np.arange(20), np.linspace(0, 1, 20)[:, None]
    >>> bool(smooth(days, rising, np.ones((21, 20)), np.ones((20, 1)), lead=1)[0] > 0.85)
    True
    """
    age = np.append(days, days[-1] + lead)[:, None] - lead - days
    weights = np.where(age >= 0, trust, 0) * 0.5 ** (age.clip(0) / _HALF_LIVES[:, None, None])
    known = importance > 0
    prior_weight = _PRIOR_WEIGHT * weights.sum(axis=2, keepdims=True).clip(1e-12, 1)
    forecasts = weights @ (series * known) / (weights @ known.astype(np.float64) + prior_weight)
    errors = (abs(forecasts[:, :-1] - series) * importance).sum(axis=(1, 2))
    excess = (errors / (errors.min() + 1e-12) - 1) * len(days)
    smoothed: Floats = np.average(forecasts[:, -1], axis=0, weights=np.exp(-_EAGERNESS * excess))
    return smoothed
