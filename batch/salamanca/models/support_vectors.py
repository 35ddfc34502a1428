"""Support vector regression on the calendar and on the series' own past.

The inputs are the paper's: indicators of the hour and the weekday, lagged values, and moving
averages of lagged values. Lags are a day or more, so a whole day is forecast at once. The kernel
is exp(-g |x - x'|^2); the search picks g and the penalty by the error on the last day.

>>> series = Series(np.tile([10.0, 50.0, 20.0], 6), day_steps=3)
>>> forecast(series, search(series), 3).round(-1)
array([10., 50., 20.])
"""

from itertools import product

import numpy as np
from sklearn.svm import SVR

from tapshift.arrays import Floats, Indices
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.models.tuning import best_on_last_season
from tapshift.batch.salamanca.panel import WEEK_DAYS
from tapshift.batch.salamanca.series import Series

_PENALTIES = (1.0, 4.0)
_KERNEL_WIDTHS = (0.03, 0.1)
_TUBE = 0.02
_SMOOTHING_STEPS = 3
_MOST_ITERATIONS = 100_000  # The solver is native code, which no time limit can interrupt.


def search(series: Series) -> Parameters:
    lags = sorted({series.day_steps, series.short_season, series.long_season})
    candidates = [
        {"lags": lags, "penalty": penalty, "gamma": gamma}
        for penalty, gamma in product(_PENALTIES, _KERNEL_WIDTHS)
    ]
    return best_on_last_season(series, candidates, forecast)


def forecast(series: Series, parameters: Parameters, steps: int) -> Floats:
    lags, known, mean = parameters["lags"], len(series.values), series.values.mean()
    path = (series.values - mean) / series.scale
    times = np.arange(max(lags), known)
    model = SVR(
        C=parameters["penalty"], gamma=parameters["gamma"], epsilon=_TUBE, max_iter=_MOST_ITERATIONS
    ).fit(_inputs(series, path, times, lags), path[times])
    while len(path) < known + steps:
        next_day = len(path) + np.arange(series.day_steps)
        path = np.append(path, model.predict(_inputs(series, path, next_day, lags)))
    return np.asarray(path[known : known + steps] * series.scale + mean)


def _inputs(series: Series, path: Floats, times: Indices, lags: list[int]) -> Floats:
    days, hours = np.divmod(times, series.day_steps)
    lagged = times[:, None] - lags
    averages = [
        np.convolve(path, np.full(width, 1 / width))[lagged]
        for width in (_SMOOTHING_STEPS, series.short_season)
    ]
    weekdays = np.eye(WEEK_DAYS)[(series.first_weekday + days) % WEEK_DAYS]
    return np.hstack([np.eye(series.day_steps)[hours], weekdays, path[lagged], *averages])
