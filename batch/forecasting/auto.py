"""The default method: at each stop, the mix of direct and mapped forecasts that lately did best."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np

from tapshift.arrays import Indices, Mask, Singles
from tapshift.batch.baseline.expected import ForecastInput
from tapshift.batch.baseline.table import Cells
from tapshift.batch.forecasting.blending import blend, blend_weights
from tapshift.batch.forecasting.direct import predict, sample_of, trials
from tapshift.batch.forecasting.hindcasts import Hindcast, hindcasts
from tapshift.batch.forecasting.paper import Modelling
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.mapping import fitted_values, mapped_forecast
from tapshift.batch.salamanca.survey import survey
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid

_BACKTEST_DAYS = 7
_LEAST_HINDCASTS = (
    14  # With fewer, maps win only by having been fitted on the days of the backtest.
)
_WORTH_A_FIT = 0.02  # The share of all error that maps must promise to save.


@dataclass(frozen=True)
class _Backtest:
    """The latest day-ahead hindcasts at some stops, as a grid, and the truth in its shape."""

    direct: Grid
    truth: Singles

    @classmethod
    def of(cls, history: Grid, stops: Indices, made: list[Hindcast]) -> Self:
        cells = Cells.of(history.intervals, history.minutes, history.calendar)
        known = cells.keys()
        rows, direct, truth = [], [], []
        for one in made[-_BACKTEST_DAYS:]:
            next_day = one.cells.keys()[one.lead == 0]
            _, row, own = np.intersect1d(known, next_day, return_indices=True)
            rows.append(row)
            direct.append(one.profile.mean[own])
            truth.append(one.truth[own])
        grid = replace(
            history,
            intervals=history.intervals[np.concatenate(rows)],
            stops=tuple(history.stops[column] for column in stops),
            values=np.concatenate(direct),
        )
        return cls(grid, np.concatenate(truth))

    def weights(self, fit: Fit) -> Singles:
        mapped = mapped_forecast(fit, self.direct.intervals, self.direct.stops)
        return blend_weights(self.truth, self.direct.values, mapped)[0]


def auto_forecast(
    history: Grid,
    start: datetime,
    end: datetime,
    *,
    exclude: Mask | None = None,
    fit: Fit | None = None,
    modelling: Modelling | None = None,
) -> Forecast:
    """As `direct_forecast`, mixed with the Salamanca method's at the stops where that helps.

    `fit` is that method's state, made from counts before `start`. Without it the six models are
    fitted only if the maps promise a gain.
    """
    given, modelling = ForecastInput.of(history, start, end, exclude), modelling or Modelling()
    sample = sample_of(given)
    made = trials(given, sample, boost=True)
    direct = predict(given, made, boost=True)
    if len(made) < _LEAST_HINDCASTS:
        return direct
    backtest = _Backtest.of(given.history, sample, made)
    try:
        if fit is None and _promise(given, sample, backtest, modelling) > _WORTH_A_FIT:
            fit = modelling.fit(given.history)
    except NotEnoughDataError:  # No stop is fit to be clustered.
        return direct
    if fit is None or not backtest.weights(fit).any():
        return direct
    if len(sample) < len(history.stops):
        made = hindcasts(given.table, int(given.cells.slot[0]), 1, origins=_BACKTEST_DAYS)
        backtest = _Backtest.of(given.history, np.arange(len(history.stops)), made)
    return _mixed(
        direct, mapped_forecast(fit, direct.intervals, direct.stops), backtest.weights(fit)
    )


def _promise(
    given: ForecastInput, sample: Indices, backtest: _Backtest, modelling: Modelling
) -> float:
    """The error that the maps would save, with direct forecasts standing in for the six models."""
    values = given.history.values[:, sample]
    sampled = replace(given.history, stops=backtest.direct.stops, values=values)
    mapped = fitted_values(survey(sampled, modelling.settings), backtest.direct)
    return blend_weights(backtest.truth, backtest.direct.values, mapped)[1]


def _mixed(direct: Forecast, mapped: Singles, weights: Singles) -> Forecast:
    """The mean stays the baseline's, which alerts and totals go by."""
    weights = weights * (np.array(direct.methods) == "direct")
    move = blend(direct.median, mapped, weights).round() - direct.median
    labels = np.select(
        [weights == 1, weights > 0], ["mapped", "combined"], np.array(direct.methods)
    )
    return replace(
        direct,
        median=direct.median + move,
        lower=(direct.lower + move).clip(0),
        upper=direct.upper + move,
        methods=tuple(labels.tolist()),
    )
