"""How demand differs between two periods: sections 4.2 and 5.1 of the Lisbon paper.

Each day is one observation. With means m and n, and squared standard errors u and v, Welch's test
takes t = (n - m) / sqrt(u + v) on Satterthwaite's degrees of freedom. The interval of the ratio
n / m is Fieller's: the r for which (n - r m)^2 <= t^2 (v + r^2 u). Holm's method adjusts the
p-values, since it holds however the places depend on each other.

A fall can be no larger than the baseline, so with four Saturdays a period even a collapse may fail
Holm's test among many places. Logarithms have no such bound. So a change whose interval excludes
zero is also significant if the same tests pass on the logarithms, at a stricter level.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from tapshift.arrays import Floats, Mask
from tapshift.batch.demand import DemandTable
from tapshift.calendar import Calendar
from tapshift.wording import NEW_SHARE

SIGNIFICANCE = 0.05
_LOG_SIGNIFICANCE = 0.01  # What the second test may add to the chance of any false finding.
_FEWEST_NEW_RIDERS = 10  # A day. A stop with fewer may have been there all along, and unused.


@dataclass(frozen=True)
class _Sample:
    """Each column's known values. What too few of them cannot give is NaN."""

    days: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        days = (~np.isnan(values)).sum(axis=0)
        mean = np.nansum(values, axis=0) / days
        squares = np.nansum((values - mean) ** 2, axis=0)
        return cls(days, mean, np.where(days > 1, squares / (days - 1), np.nan))


def compare_periods(table: DemandTable) -> pl.DataFrame:
    """A row for each `place`, with the largest change first.

    `difference` is in riders a day, and `change` a share of the baseline, which a `new` place does
    not have. Intervals are at 95%.

    >>> days = tuple(date(2025, 6, day) for day in range(1, 7))
    >>> riders = np.array([[98.0], [100], [102], [49], [50], [51]])
    >>> compared = compare_periods(DemandTable(("A",), days[:3], days[3:], riders))
    >>> compared.select("difference", "change", "significant").row(0)
    (-50.0, -0.5, True)
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        samples = _Sample.of(table.baseline), _Sample.of(table.current)
        logs = _Sample.of(np.log1p(table.baseline)), _Sample.of(np.log1p(table.current))
        columns = _statistics(*samples)
        in_logs = _passes(*logs, _statistics(*logs)["p_value"], _LOG_SIGNIFICANCE)
        in_logs &= columns["p_value"] <= SIGNIFICANCE
        significant = _passes(*samples, columns["p_value"], SIGNIFICANCE) | in_logs
    before, after = pl.col("baseline_mean"), pl.col("current_mean")
    new = (before <= NEW_SHARE * after) & (after >= _FEWEST_NEW_RIDERS)
    return (
        pl.DataFrame({"place": pl.Series(table.places, dtype=pl.String)})
        .with_columns(
            pl.Series(name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
            for name, values in columns.items()
        )
        .with_columns(significant=pl.Series(significant), new=new.fill_null(False))
        .with_columns(
            pl.when(~pl.col("new")).then(pl.col("change", "change_lower", "change_upper"))
        )
        .sort(-((after + 1) / (before + 1)).log().abs(), "place", nulls_last=True)
    )


def compare_shares(table: DemandTable) -> pl.DataFrame:
    """Each `place`'s share of the riders in each period, and the change with its interval and test.

    A period's share is a ratio of sums. Its error is that of a ratio estimator: each day stands as
    the share plus that day's surplus over it, in units of a mean day's riders.
    """
    periods = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for values in (table.baseline, table.current):
            totals = np.nansum(values, axis=1, keepdims=True)
            shares = np.nansum(values, axis=0) / totals.sum()
            periods.append(shares + (values - shares * totals) / totals.mean())
    return compare_periods(replace(table, values=np.vstack(periods))).select(
        "place",
        baseline_share="baseline_mean",
        current_share="current_mean",
        difference="difference",
        difference_lower="difference_lower",
        difference_upper="difference_upper",
        adjusted_p_value="adjusted_p_value",
    )


def hourly_profiles(hourly: pl.DataFrame, table: DemandTable, calendar: Calendar) -> pl.DataFrame:
    """Each place's mean riders in each hour, from rows of `day`, `time`, `place` and `riders`.

    `baseline` and `current` are lists of 24, by the hour on the local clock.
    """
    periods = {"baseline": table.baseline_days, "current": table.current_days}
    hour = calendar.wall_time(pl.col("time")).dt.hour().alias("hour")

    def mean(days: tuple[date, ...]) -> pl.Expr:
        own = pl.col("day").is_in(days)
        unknown = pl.col("day").filter(own & pl.col("riders").is_null()).n_unique()
        return pl.col("riders").filter(own).sum() / (len(days) - unknown).clip(1)

    means = hourly.group_by("place", hour).agg(
        mean(days).alias(name) for name, days in periods.items()
    )
    hours = pl.select(hour=pl.int_range(24, dtype=pl.Int8))
    return (
        pl.DataFrame({"place": pl.Series(table.places, dtype=pl.String)})
        .join(hours, how="cross", maintain_order="left_right")
        .join(means, ["place", "hour"], "left", maintain_order="left")
        .group_by("place", maintain_order=True)
        .agg(pl.col(*periods).fill_null(0))
    )


def holm(p: Floats) -> Floats:
    """
    >>> holm(np.array([0.04, 0.01, np.nan, 0.03]))
    array([0.06, 0.03,  nan, 0.06])
    """
    order, tested = np.argsort(p), np.count_nonzero(~np.isnan(p))
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * (tested - np.arange(len(p))))
    return np.minimum(adjusted, 1)


def _passes(before: _Sample, after: _Sample, welch: Floats, level: float) -> Mask:
    """Welch's test trusts a short period that happens to vary little, and among many places some
    do. So the change must also pass with the two periods' variances pooled."""
    squares = sum((each.days - 1) * each.variance for each in (before, after))
    freedom = before.days + after.days - 2
    error = np.sqrt(squares / freedom * (1 / before.days + 1 / after.days))
    pooled = 2 * stdtr(freedom, -np.abs(after.mean - before.mean) / error)
    return holm(np.maximum(welch, np.nan_to_num(pooled))) <= level


def _statistics(before: _Sample, after: _Sample) -> dict[str, Floats]:
    # Counts that never vary would make any difference certain: allow them counting noise.
    constant = before.variance + after.variance == 0
    u, v = (np.where(constant, each.mean, each.variance) / each.days for each in (before, after))
    freedom = (u + v) ** 2 / (u**2 / (before.days - 1) + v**2 / (after.days - 1))
    difference, error = after.mean - before.mean, np.sqrt(u + v)
    t = stdtrit(freedom, 1 - SIGNIFICANCE / 2)
    p = 2 * stdtr(freedom, -np.abs(difference) / error)
    # The ratio has no bounds if the baseline cannot be told from zero.
    scale = np.where(before.mean > t * np.sqrt(u), before.mean**2 - t**2 * u, np.nan)
    reach = t * np.sqrt(v * scale + u * after.mean**2)
    upper = (before.mean * after.mean + reach) / scale
    # Empty days do not vary, yet they only show that riders are rare. This is Poisson's bound.
    rare = -np.log(SIGNIFICANCE / 2) / (after.days * before.mean)
    return {
        "baseline_mean": before.mean,
        "baseline_sd": np.sqrt(before.variance),
        "current_mean": after.mean,
        "current_sd": np.sqrt(after.variance),
        "difference": difference,
        "difference_lower": difference - t * error,
        "difference_upper": difference + t * error,
        "change": difference / before.mean,
        "change_lower": np.maximum((before.mean * after.mean - reach) / scale, 0) - 1,
        "change_upper": np.where(after.mean == 0, np.maximum(upper, rare), upper) - 1,
        "p_value": p,
        "adjusted_p_value": holm(p),
    }
