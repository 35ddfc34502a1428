"""The Salamanca paper's forecast as published, with the intervals that the paper lacks."""

from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from tapshift.arrays import Mask, Singles
from tapshift.batch.forecasting.direct import direct_forecast
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.salamanca import mapping
from tapshift.batch.salamanca.fitted import Fit
from tapshift.errors import NotEnoughDataError
from tapshift.execution import INLINE, Progress, no_progress
from tapshift.grid import Grid
from tapshift.settings.clusters import ClusterSettings


@dataclass(frozen=True)
class Modelling:
    """How the paper's models are fitted, should they be needed."""

    settings: ClusterSettings = field(default_factory=ClusterSettings)
    executor: Executor = INLINE
    progress: Progress = no_progress

    def fit(self, history: Grid, previous: Fit | None = None) -> Fit:
        from tapshift.batch.salamanca.pipeline import fit  # Slow to import.

        return fit(history, self.settings, previous, executor=self.executor, progress=self.progress)


def paper_forecast(
    history: Grid,
    start: datetime,
    end: datetime,
    *,
    exclude: Mask | None = None,
    fit: Fit | None = None,
    modelling: Modelling | None = None,
    mean: Singles | None = None,
) -> Forecast:
    """Each stop's forecast through its map, or directly where it has none.

    A count's likely range does not depend on the method, so the interval is the direct
    forecast's, stretched to hold the mapped value. `fit` is an earlier state to start from.
    """
    direct = direct_forecast(history, start, end, exclude=exclude, boost=False, mean=mean)
    try:
        past = history.between(None, direct.intervals["time"][0])
        fit = (modelling or Modelling()).fit(past, fit)
    except NotEnoughDataError:
        return replace(direct, methods=("direct (too little data)",) * len(direct.stops))
    median, methods = mapping.paper_forecast(fit, direct.intervals, direct.stops, direct.median)
    return replace(
        direct,
        mean=mapping.paper_forecast(fit, direct.intervals, direct.stops, direct.mean)[0],
        median=median,
        lower=np.minimum(direct.lower, median),
        upper=np.maximum(direct.upper, median),
        methods=methods,
    )
