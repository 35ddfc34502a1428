"""How served forecasts did: sums for each day, and running figures over the latest days."""

from typing import Any

import numpy as np
import polars as pl

from tapshift.arrays import Mask, Values
from tapshift.batch.forecasting.intervals import BUSY_RIDERS

RUNNING_DAYS = 28


def score_terms(
    actual: Values, mean: Values, median: Values, lower: Values, upper: Values
) -> dict[str, Values | Mask]:
    """What each count adds to a score. One that is unknown adds nothing.

    `judged` intervals are those with enough riders expected to test an interval on, and `covered`
    are those of them that fell inside it.
    """
    judged = np.isfinite(actual) & (mean >= BUSY_RIDERS)
    return {
        "riders": np.nan_to_num(actual),
        "absolute_error": np.nan_to_num(abs(median - actual)),
        "judged": judged,
        "covered": judged & (lower <= actual) & (actual <= upper),
    }


def score(forecasts: pl.DataFrame, counts: pl.DataFrame) -> dict[str, int]:
    """Sums over rows of `Forecast.frame`, given rows of `time`, `stop` and `actual`.

    A stop without a count had no riders.
    """
    rows = forecasts.join(counts, ["time", "stop"], "left").select(
        pl.col("actual").fill_null(0), "mean", "forecast", "lower", "upper"
    )
    terms = score_terms(*rows.cast(pl.Float64).to_numpy().T)
    return {name: int(term.sum()) for name, term in terms.items()}


def running_ratio(parts: pl.Series, wholes: pl.Series) -> float | None:
    """The sum of parts over the sum of wholes on the latest days that have any.

    >>> running_ratio(pl.Series([9] * 5 + [1] * 28), pl.Series([10] * 33))
    0.1
    """
    from river import stats, utils  # Slow to import.

    ratio: Any = utils.Rolling(stats.Mean, window_size=RUNNING_DAYS)
    for part, whole in zip(parts, wholes, strict=True):
        if whole:
            ratio.update(part / whole, w=whole)
    return round(float(ratio.get()), 6) if wholes.sum() else None
