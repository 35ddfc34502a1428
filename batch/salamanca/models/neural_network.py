"""An autoregressive neural network: a linear term plus a perceptron with one hidden layer.

With x the lagged values, y_t = c + a'x + sum of b_j tanh(w_j'x + v_j). The linear term is fitted
first and the perceptron to what it leaves. The search picks the number of hidden units by the
error on the last day. Source: the ARNN of Velásquez and others, as the paper describes it.

>>> series = Series(np.tile([10.0, 50.0, 20.0], 6), day_steps=3)
>>> forecast(series, search(series), 3).round(-1)
array([10., 50., 20.])
"""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.models.tuning import best_on_last_season
from tapshift.batch.salamanca.series import Series

_HIDDEN_UNITS = (2, 4, 8)
_WEIGHT_DECAY = 0.1
_MOST_ITERATIONS = 60


def search(series: Series) -> Parameters:
    seasons = {series.short_season, series.long_season}
    lags = sorted({1, 2, *seasons, *(season + 1 for season in seasons)})
    candidates = [{"lags": lags, "hidden_units": units} for units in _HIDDEN_UNITS]
    return best_on_last_season(series, candidates, forecast)


def forecast(series: Series, parameters: Parameters, steps: int) -> Floats:
    lags, known, mean = np.array(parameters["lags"]), len(series.values), series.values.mean()
    path = np.append((series.values - mean) / series.scale, np.zeros(steps))
    times = np.arange(lags.max(), known)
    inputs, targets = path[times[:, None] - lags], path[times]
    linear = Ridge(_WEIGHT_DECAY).fit(inputs, targets)
    perceptron = MLPRegressor(
        hidden_layer_sizes=(parameters["hidden_units"],),
        activation="tanh",
        solver="lbfgs",
        alpha=_WEIGHT_DECAY,
        max_iter=_MOST_ITERATIONS,
        random_state=0,
    ).fit(inputs, targets - linear.predict(inputs))
    # Each step feeds the next, and `predict` would spend its time checking one-row inputs.
    (inner, outer), (inner_bias, outer_bias) = perceptron.coefs_, perceptron.intercepts_
    for time in range(known, known + steps):
        lagged = path[time - lags]
        nonlinear = np.tanh(lagged @ inner + inner_bias) @ outer + outer_bias
        path[time] = lagged @ linear.coef_ + linear.intercept_ + nonlinear[0]
    return np.asarray(path[known:] * series.scale + mean)
