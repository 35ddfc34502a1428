"""Seasonal ARIMA, with orders from Hyndman and Khandakar's stepwise search.

The series is differenced by its long season, y_t - y_(t-m), and what is left follows an ARMA
process with terms at the short season. Source: Box and Jenkins (1970).

>>> series = Series(np.tile([10.0, 50.0, 20.0], 6), day_steps=3)
>>> forecast(series, search(series), 3).round()
array([10., 50., 20.])
"""

import numpy as np
from statsforecast.models import ARIMA, AutoARIMA

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.series import Series

_MOST_LAGS = 2
_MOST_CANDIDATES = 20


def search(series: Series) -> Parameters:
    season = series.long_season
    found = AutoARIMA(
        d=0,
        D=0,
        max_p=_MOST_LAGS,
        max_q=_MOST_LAGS,
        max_P=1,
        max_Q=1,
        allowmean=False,
        nmodels=_MOST_CANDIDATES,
        method="CSS",
        season_length=series.short_season,
    ).fit(_differences(series, season))
    ar, ma, seasonal_ar, seasonal_ma = map(int, found.model_["arma"][:4])
    return {"season": season, "order": [ar, 0, ma], "seasonal_order": [seasonal_ar, 0, seasonal_ma]}


def forecast(series: Series, parameters: Parameters, steps: int) -> Floats:
    season = parameters["season"]
    model = ARIMA(
        order=tuple(parameters["order"]),
        seasonal_order=tuple(parameters["seasonal_order"]),
        season_length=series.short_season,
        include_mean=False,
        method="CSS",
    )
    changes = model.fit(_differences(series, season)).predict(steps)["mean"]
    path = np.concatenate([series.values[-season:], changes])
    for step in range(steps):
        path[season + step] += path[step]
    return path[season:]


def _differences(series: Series, season: int) -> Floats:
    """Taken here, since inside the model a weekly difference would add a state for every hour."""
    return series.values[season:] - series.values[:-season]
