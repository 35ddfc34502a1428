"""Holt-Winters exponential smoothing, additive because counts may be zero.

The forecast h steps on is level + (d + ... + d^h) trend + that step's seasonal term, and the
three smoothing weights minimise the squared one-step error. Sources: Holt (1957), Winters (1960).

>>> series = Series(np.tile([10.0, 50.0, 20.0], 6) + np.arange(18) % 2 / 10, day_steps=3)
>>> forecast(series, search(series), 3).round()
array([10., 50., 20.])
"""

from typing import Any

import numpy as np
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.series import Series

_DAMPING = 0.9  # An undamped hourly trend runs away within a day.
_WEIGHTS = ("smoothing_level", "smoothing_trend", "smoothing_seasonal")


def search(series: Series) -> Parameters:
    fitted = _model(series, series.long_season).fit(damping_trend=_DAMPING)
    weights = [float(fitted.params[name]) for name in _WEIGHTS]
    return {"season": series.long_season, "weights": weights}


def forecast(series: Series, parameters: Parameters, steps: int) -> Floats:
    fitted = _model(series, parameters["season"]).fit(
        damping_trend=_DAMPING, start_params=parameters["weights"], use_brute=False
    )
    return np.asarray(fitted.forecast(steps))


def _model(series: Series, season: int) -> Any:
    # Estimating a week of starting values would add over a hundred unknowns, so average them.
    cycles = series.values[: len(series.values) // season * season].reshape(-1, season)
    return ExponentialSmoothing(
        series.values,
        trend="add",
        damped_trend=True,
        seasonal="add",
        seasonal_periods=season,
        initialization_method="known",
        initial_level=cycles[0].mean(),
        initial_trend=0,
        initial_seasonal=cycles.mean(axis=0) - cycles.mean(),
    )
