"""k-nearest neighbours, with k = 2 and a whole day forecast at once (the MIMO strategy).

The next day is the mean of the days that followed the two stretches most like the latest one.

>>> series = Series(np.tile([10.0, 50.0, 20.0], 6), day_steps=3)
>>> forecast(series, search(series), 3)
array([10., 50., 20.])
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.neighbors import KNeighborsRegressor

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.series import Series

_NEIGHBOURS = 2


def search(series: Series) -> Parameters:
    """Compare whole weeks where there are enough: a Thursday alone looks like a Friday."""
    spare = len(series.values) - series.long_season - series.short_season
    return {"lags": series.long_season if spare >= series.week_steps else series.short_season}


def forecast(series: Series, parameters: Parameters, steps: int) -> Floats:
    lags, path = parameters["lags"], series.values
    examples = sliding_window_view(path, lags + series.short_season)
    model = KNeighborsRegressor(_NEIGHBOURS, algorithm="brute")
    model.fit(examples[:, :lags], examples[:, lags:])
    while len(path) < len(series.values) + steps:
        path = np.append(path, model.predict(path[None, -lags:]))
    return path[len(series.values) :][:steps]
