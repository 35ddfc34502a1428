"""How served forecasts did: sums for each day, and running figures over the latest days."""

from typing import Any

import polars as pl

from tapshift.batch.forecasting.intervals import BUSY_RIDERS

RUNNING_DAYS = 28


def score(forecasts: pl.DataFrame, counts: pl.DataFrame) -> dict[str, int]:
    """Sums over rows of `Forecast.frame`, given rows of `time`, `stop` and `actual`.

    A stop without a count had no riders. `judged` intervals are those with enough riders expected
    to test an interval on, and `covered` are those of them that fell inside it.
    """
    actual, judged = pl.col("actual").fill_null(0), pl.col("mean") >= BUSY_RIDERS
    sums = forecasts.join(counts, ["time", "stop"], "left").select(
        riders=actual.sum(),
        absolute_error=(pl.col("forecast") - actual).abs().sum(),
        judged=judged.sum(),
        covered=(judged & actual.is_between("lower", "upper")).sum(),
    )
    return {name: int(total) for name, total in sums.row(0, named=True).items()}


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
