"""Running one model on one representative: the unit of work that a worker is handed."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from tapshift.arrays import Floats
from tapshift.batch.salamanca.deadline import OutOfTime, cpu_limit
from tapshift.batch.salamanca.models import Parameters, load_model
from tapshift.batch.salamanca.series import Series

# A week from any moment of the day after the last whole one.
HORIZON_DAYS = 8
_WILDEST_MULTIPLE = 10


@dataclass(frozen=True)
class Trial:
    parameters: Parameters = field(default_factory=dict)
    forecasts: Sequence[Floats] = ()
    failure: str | None = None


def run_trial(
    name: str, parameters: Parameters | None, origins: Sequence[Series], seconds: float
) -> Trial:
    """Forecast a day on from each series, and `HORIZON_DAYS` on from the last.

    Without `parameters`, they are searched for on the first series, so that no forecast has
    learned from the days that it is scored on.
    """
    model = load_model(name)
    horizons = [1] * (len(origins) - 1) + [HORIZON_DAYS]
    one_thread = _thread_pools(name).limit(limits=1)  # On matrices this small, more only spin.
    try:
        with one_thread, warnings.catch_warnings(action="ignore"), cpu_limit(seconds):
            found = model.search(origins[0]) if parameters is None else parameters
            forecasts = [
                _checked(model.forecast(series, found, days * series.day_steps), series)
                for series, days in zip(origins, horizons, strict=True)
            ]
    except OutOfTime:
        return Trial(failure=f"ran for more than {seconds:g} CPU seconds")
    except Exception as error:  # Whatever one library raises, the other models carry on.
        return Trial(failure=f"failed: {' '.join(str(error).split()) or type(error).__name__}")
    return Trial(found, forecasts)


@cache
def _thread_pools(model: str) -> ThreadpoolController:
    """The pools that are loaded once this model is. Finding them takes longer than a refit."""
    return ThreadpoolController()


def _checked(forecast: Floats, series: Series) -> Floats:
    if not (np.abs(forecast) <= _WILDEST_MULTIPLE * (series.values.max() + 1)).all():
        raise ValueError("its forecast diverged")
    return np.maximum(forecast, 0)
