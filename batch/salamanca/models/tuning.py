"""Choosing among a model's settings by held-out error."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import Parameters
from tapshift.batch.salamanca.series import Series


def best_on_last_season(
    series: Series,
    candidates: Iterable[Parameters],
    forecast: Callable[[Series, Parameters, int], Floats],
) -> Parameters:
    """The candidate that best forecasts the series' last short season from what came before."""
    steps = series.short_season
    earlier, actual = replace(series, values=series.values[:-steps]), series.values[-steps:]
    return min(candidates, key=lambda each: np.abs(forecast(earlier, each, steps) - actual).sum())
