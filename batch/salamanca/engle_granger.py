"""A stop regressed on its representative, and a test that the residuals are stationary.

For residuals e, the augmented Dickey-Fuller statistic is the t ratio of g in
de_t = g e_(t-1) + sum of c_i de_(t-i), with lags chosen by BIC. Least squares makes residuals look
stationary, so the critical value is that for two cointegrated series, not that for one series.
Sources: Engle and Granger (1987); MacKinnon (2010), as tabled in statsmodels.

>>> from tapshift.batch.salamanca.sums import sums_of
>>> riders = np.arange(40.0) % 9
>>> pairs = np.stack([3 + 2 * riders, riders], axis=1)[None]
>>> line = regress(Moments.of(sums_of(pairs), pairs))
>>> line.intercept.round(6), line.slope.round(6), line.r2.round(6)
(array([3.]), array([2.]), array([1.]))
"""

from dataclasses import dataclass

import numpy as np

from tapshift.arrays import Floats, Indices
from tapshift.batch.salamanca.sums import (
    CONSTANT,
    DEPTH,
    MOST_LAGS,
    Moments,
    change,
    level,
    residual_products,
)

_CRITICAL_SURFACE = (-3.33613, -6.1101, -6.823)  # At 5%, in powers of 1 / steps.


@dataclass(frozen=True)
class Line:
    intercept: Floats
    slope: Floats
    r2: Floats


@dataclass(frozen=True)
class ResidualTest:
    lags: Indices
    statistic: Floats
    critical: float


def regress(moments: Moments) -> Line:
    products = moments.products(np.vstack([CONSTANT, level(0)]), 0)
    means, centred = products[:, 0, 1:] / moments.steps, residual_products(products, 1)
    slope = centred[:, 0, 1] / centred[:, 1, 1]
    return Line(
        means[:, 0] - slope * means[:, 1], slope, slope * centred[:, 0, 1] / centred[:, 0, 0]
    )


def residual_test(moments: Moments, line: Line) -> ResidualTest:
    weights = np.stack([np.ones_like(line.slope), -line.slope], axis=1)
    changes = [weights @ change(lag) for lag in range(MOST_LAGS + 1)]
    earlier = weights @ level(1) - line.intercept[:, None] * CONSTANT
    common_steps = moments.steps - DEPTH
    criteria, ratios = [], []
    for lags in range(MOST_LAGS + 1):
        variables = np.stack([*changes[1 : lags + 1], earlier, changes[0]], axis=1)
        error = residual_products(moments.products(variables, DEPTH), lags + 1)[:, 0, 0]
        criteria.append(common_steps * np.log(error) + lags * np.log(common_steps))
        left = residual_products(moments.products(variables, lags + 1), lags)
        correlation = left[:, 0, 1] / np.sqrt(left[:, 0, 0] * left[:, 1, 1])
        freedom = moments.steps - 2 * (lags + 1)
        ratios.append(correlation * np.sqrt(freedom / (1 - correlation**2)))
    chosen = np.argmin(criteria, axis=0)
    critical = np.polyval(_CRITICAL_SURFACE[::-1], 1 / (moments.steps - 1))
    return ResidualTest(chosen, np.choose(chosen, ratios), float(critical))
