"""Johansen's trace test for pairs of series, with a constant and lags chosen by BIC.

Changes and earlier levels are both regressed on a constant and k lagged changes. With l_1 >= l_2
the squared canonical correlations of what is left, the statistic against rank r is
-T (sum over i > r of log(1 - l_i)). Source: Johansen (1988).

>>> from tapshift.batch.salamanca.sums import sums_of
>>> random = np.random.default_rng(0)
>>> walk = random.normal(size=300).cumsum()
>>> pairs = np.stack([2 * walk + random.normal(size=300), walk], axis=1)[None]
>>> trace_test(Moments.of(sums_of(pairs), pairs)).rank.tolist()
[1]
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

# At 5%, against rank 0 and rank 1, for a free constant and series without drift, as R's urca
# tables them. Those of statsmodels assume a drift, and pass 12% of unrelated walks that have none.
CRITICAL_TRACES = (17.95, 8.18)
_LAG_CHOICES = np.arange(1, MOST_LAGS + 1)


@dataclass(frozen=True)
class TraceTest:
    lags: Indices
    traces: Floats  # [stop, rank tested]

    @property
    def rank(self) -> Indices:
        """How many hypotheses are rejected before the first that is not."""
        return np.asarray(np.cumprod(self.traces > CRITICAL_TRACES, axis=1).sum(axis=1))


def trace_test(moments: Moments) -> TraceTest:
    lags = _LAG_CHOICES[np.argmin([_bic(moments, int(lag)) for lag in _LAG_CHOICES], axis=0)]
    traces = np.empty((len(lags), 2))
    for lag in np.unique(lags):
        traces[lags == lag] = _traces(moments.select(lags == lag), int(lag))
    return TraceTest(lags, traces)


def _short_run(lags: int) -> Floats:
    return np.vstack([CONSTANT, *(change(lag) for lag in range(1, lags + 1))])


def _bic(moments: Moments, lags: int) -> Floats:
    """Every choice is scored on the same steps, and terms common to all are left out."""
    regressors, steps = np.vstack([_short_run(lags), level(1)]), moments.steps - DEPTH
    products = moments.products(np.vstack([regressors, change(0)]), DEPTH)
    spread = np.linalg.slogdet(residual_products(products, len(regressors))).logabsdet
    return np.asarray(spread + 4 * lags * np.log(steps) / steps)


def _traces(moments: Moments, lags: int) -> Floats:
    regressors = _short_run(lags)
    products = moments.products(np.vstack([regressors, change(0), level(1)]), lags + 1)
    left = residual_products(products, len(regressors))
    # The eigenvalues of the levels' unexplained share are 1 - l_i.
    shares = np.linalg.solve(left[:, 2:, 2:], residual_products(left, 2))
    terms = -np.log(np.sort(np.linalg.eigvals(shares).real, axis=1))
    traces: Floats = np.stack([terms.sum(axis=1), terms[:, 1]], axis=1)
    return (moments.steps - lags - 1) * traces
