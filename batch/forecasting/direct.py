"""Each stop's forecast from its own past and the network's: profile, correction and interval."""

from datetime import datetime
from functools import partial

import numpy as np

from tapshift.arrays import Indices, Mask, Singles
from tapshift.batch.baseline.expected import ForecastInput, expected_riders
from tapshift.batch.baseline.profile import FULL_WEEK, forecast_profile
from tapshift.batch.forecasting.boosting import Booster
from tapshift.batch.forecasting.features import describe
from tapshift.batch.forecasting.hindcasts import Hindcast, hindcasts
from tapshift.batch.forecasting.horizon import MOST_DAYS_AHEAD
from tapshift.batch.forecasting.intervals import COVERAGE, Spread
from tapshift.batch.forecasting.quantiles import count_quantile
from tapshift.batch.forecasting.result import Forecast
from tapshift.grid import Grid

__all__ = ["direct_forecast", "expected_riders", "predict", "sample_of", "spread_of", "trials"]

_SAMPLE_STOPS = 300  # Hindcasts are made for at most this many.
_MEDIAN_DISPERSION = 2.0  # Spread beyond this comes from whole days' levels, and has no skew.


def direct_forecast(
    history: Grid,
    start: datetime,
    end: datetime,
    *,
    exclude: Mask | None = None,
    boost: bool = True,
    mean: Singles | None = None,
) -> Forecast:
    """Forecast each interval that overlaps [start, end), from the intervals before those.

    `exclude`, shaped like `history.values`, marks counts not to learn from. Places that are sums
    of others are given their parts' `mean`, and get only their spread from here.
    """
    given = ForecastInput.of(history, start, end, exclude)
    return predict(given, trials(given, sample_of(given), boost=boost), boost=boost, mean=mean)


def sample_of(given: ForecastInput) -> Indices:
    """The stops that stand for all in the hindcasts, spread evenly from quiet to busy."""
    by_size = np.argsort(given.table.riders.sum(axis=(0, 1)), kind="stable")
    picks = np.linspace(0, len(by_size) - 1, min(len(by_size), _SAMPLE_STOPS))
    return np.sort(by_size[picks.round().astype(np.intp)])


def trials(given: ForecastInput, stops: Indices, *, boost: bool) -> list[Hindcast]:
    first_slot = int(given.cells.slot[0])
    return hindcasts(given.table.at(stops), first_slot, _days_ahead(given), described=boost)


def spread_of(given: ForecastInput, tried: list[Hindcast]) -> Spread:
    return Spread.calibrate(tried, _days_ahead(given))


def predict(
    given: ForecastInput,
    tried: list[Hindcast],
    *,
    boost: bool,
    mean: Singles | None = None,
    spread: Spread | None = None,
) -> Forecast:
    """The hindcasts size the intervals too, unless a `spread` is given."""
    next_day = int((given.lead == 0).sum())
    booster = Booster.fit(tried) if boost and next_day else None
    features = partial(describe, next_day) if booster else None
    profile = forecast_profile(given.table, given.cells, features)
    if mean is not None:
        profile.mean[:] = mean
    spread = spread or spread_of(given, tried)
    mean, dispersion = profile.mean, spread.dispersion(profile, given.lead)
    median = count_quantile(mean, dispersion.clip(max=_MEDIAN_DISPERSION), 0.5)
    median = (booster.correct(profile, median) if booster else median).clip(0).round()
    lower = np.minimum(count_quantile(mean, dispersion, (1 - COVERAGE) / 2).round(), median)
    upper = np.maximum(count_quantile(mean, dispersion, (1 + COVERAGE) / 2).round(), median)
    constant, _ = given.table.constants()
    for riders in (median, lower, upper):
        riders[:, constant] = mean[:, constant].round()
    methods = _methods(given, constant, mean)
    return Forecast(given.intervals, given.history.stops, mean, median, lower, upper, methods)


def _days_ahead(given: ForecastInput) -> int:
    return min(int(given.lead.max()) + 1, MOST_DAYS_AHEAD)


def _methods(given: ForecastInput, constant: Mask, mean: Singles) -> tuple[str, ...]:
    table, never_used = given.table, ~(given.history.values > 0).any(axis=0)
    days_with_riders = table.riders.any(axis=1).sum(axis=0)
    just_closed = ~table.riders[-2:].any(axis=(0, 1)) & ~mean.any(axis=0) & mean.any()
    labels = {
        "constant": constant & (days_with_riders > 0),
        "closed": ~table.in_use[-1] | (just_closed & (days_with_riders > 0)) | never_used,
        "short history": table.in_use.sum(axis=0) < FULL_WEEK,
        "rarely used": days_with_riders < len(table.days) / FULL_WEEK,
    }
    return tuple(np.select(list(labels.values()), list(labels), "direct").tolist())
