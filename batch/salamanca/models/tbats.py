"""TBATS: trigonometric seasons, a Box-Cox transform, ARMA errors and a level, in state space form.

With y transformed, y_t = w'x_(t-1) + e_t and x_t = F x_(t-1) + g e_t. The search chooses the
transform, the harmonics and whether ARMA(1, 1) errors help, and estimates w, F and g. A refit
keeps those, and estimates the states again from the new days.
Source: De Livera, Hyndman and Snyder (2011).

>>> series = Series(np.tile([10.0, 50.0, 20.0], 6), day_steps=3)
>>> forecast(series, search(series), 3).round()
array([10., 50., 20.])
"""

import numpy as np
from scipy.special import boxcox1p, inv_boxcox1p
from scipy.stats import boxcox_llf
from statsforecast.tbats import find_harmonics, tbats_model_generator

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.series import Series

_POWERS = (0.25, 0.5, 0.75, 1.0)


def search(series: Series) -> Parameters:
    # The transform is applied here, shifted by one, because the library's cannot take a zero.
    power = max(_POWERS, key=lambda power: boxcox_llf(power, series.values + 1))
    values = boxcox1p(series.values, power)
    harmonics = _harmonics(values, series)
    candidates = (_estimate(values, harmonics, arma) for arma in (False, True))
    fitted = min(candidates, key=lambda candidate: candidate["aic"])
    return {
        "power": power,
        "transition": fitted["F"].tolist(),
        "gain": fitted["g"].ravel().tolist(),
        "measurement": fitted["w_transpose"].ravel().tolist(),
        "arma_states": int(fitted["p"] + fitted["q"]),
    }


def forecast(series: Series, parameters: Parameters, steps: int) -> Floats:
    transition = np.array(parameters["transition"])
    measurement = np.array(parameters["measurement"])
    state = _last_state(boxcox1p(series.values, parameters["power"]), parameters)
    ahead = np.empty(steps)
    for step in range(steps):
        ahead[step], state = measurement @ state, transition @ state
    return np.asarray(inv_boxcox1p(np.maximum(ahead, 0), parameters["power"]))


def _harmonics(values: Floats, series: Series) -> dict[int, int]:
    """By season. The short one gets them all: choosing by AIC stops too soon for sharp peaks."""
    short, long = series.short_season, series.long_season
    if long == short:
        return {short: short // 2}
    days = values.reshape(-1, short)
    rest = (days - days.mean(axis=0)).ravel()
    return {short: short // 2, long: find_harmonics(rest, long)[0]}  # type: ignore[no-untyped-call]


def _estimate(values: Floats, harmonics: dict[int, int], arma: bool) -> Parameters:
    """The library's own search tries ARMA orders up to five, at several times the cost."""
    fitted: Parameters = tbats_model_generator(  # type: ignore[no-untyped-call]
        values,
        np.array(list(harmonics)),
        np.array(list(harmonics.values())),
        use_boxcox=False,
        bc_lower_bound=0,
        bc_upper_bound=1,
        use_trend=False,
        use_damped_trend=False,
        use_arma_errors=arma,
        ar_coeffs=np.zeros(1) if arma else None,
        ma_coeffs=np.zeros(1) if arma else None,
    )
    return fitted


def _last_state(values: Floats, parameters: Parameters) -> Floats:
    """Errors are linear in the first state, so least squares finds the one that minimises them."""
    gain, measurement = np.array(parameters["gain"]), np.array(parameters["measurement"])
    discount = np.array(parameters["transition"]) - np.outer(gain, measurement)
    state, influence = np.zeros(len(gain)), measurement
    errors, influences = np.empty(len(values)), np.empty((len(values), len(gain)))
    for time, value in enumerate(values):
        errors[time], influences[time] = value - measurement @ state, influence
        state, influence = discount @ state + gain * value, influence @ discount
    seeded = len(gain) - parameters["arma_states"]  # ARMA states start at zero.
    first = np.linalg.lstsq(influences[:, :seeded], errors)[0]
    return np.asarray(state + np.linalg.matrix_power(discount, len(values))[:, :seeded] @ first)
