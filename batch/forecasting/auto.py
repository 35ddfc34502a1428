"""The default method: at each stop, the mix of direct and mapped forecasts that lately did best."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np

from tapshift.batch.arrays import Indices, Mask, Singles
from tapshift.batch.forecasting.blending import blend, blend_weights
from tapshift.batch.forecasting.days import Cells
from tapshift.batch.forecasting.direct import Question, answer
from tapshift.batch.forecasting.hindcasts import Hindcast, hindcasts
from tapshift.batch.forecasting.paper import Modelling
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.mapping import fitted_values, mapped_forecast
from tapshift.batch.salamanca.survey import survey
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid

_RECORD_DAYS = 7
_LEAST_HINDCASTS = 14  # With fewer, maps win only by having been fitted on the days of the record.
_WORTH_A_FIT = 0.02  # The share of all error that maps must promise to save.


@dataclass(frozen=True)
class _Record:
    """The latest day-ahead hindcasts at some stops, as a grid, and the truth in its shape."""

    direct: Grid
    truth: Singles

    @classmethod
    def of(cls, history: Grid, stops: Indices, made: list[Hindcast]) -> Self:
        cells = Cells.of(history.intervals, history.minutes, history.calendar)
        known = cells.keys()
        rows, direct, truth = [], [], []
        for one in made[-_RECORD_DAYS:]:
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
    question, modelling = Question.pose(history, start, end, exclude), modelling or Modelling()
    sample = question.sample()
    made = question.hindcasts(sample, clued=True)
    direct = answer(question, made, boost=True)
    if len(made) < _LEAST_HINDCASTS:
        return direct
    record = _Record.of(question.history, sample, made)
    try:
        if fit is None and _promise(question, sample, record, modelling) > _WORTH_A_FIT:
            fit = modelling.fit(question.history)
    except NotEnoughDataError:  # No stop is fit to be clustered.
        return direct
    if fit is None or not record.weights(fit).any():
        return direct
    if len(sample) < len(history.stops):
        made = hindcasts(question.table, int(question.cells.slot[0]), 1, origins=_RECORD_DAYS)
        record = _Record.of(question.history, np.arange(len(history.stops)), made)
    return _mixed(direct, mapped_forecast(fit, direct.intervals, direct.stops), record.weights(fit))


def _promise(question: Question, sample: Indices, record: _Record, modelling: Modelling) -> float:
    """The error that the maps would save, with direct forecasts standing in for the six models."""
    values = question.history.values[:, sample]
    sampled = replace(question.history, stops=record.direct.stops, values=values)
    mapped = fitted_values(survey(sampled, modelling.settings), record.direct)
    return blend_weights(record.truth, record.direct.values, mapped)[1]


def _mixed(direct: Forecast, mapped: Singles, weights: Singles) -> Forecast:
    weights = weights * (np.array(direct.methods) == "direct")
    move = blend(direct.median, mapped, weights).round() - direct.median
    labels = np.select(
        [weights == 1, weights > 0], ["mapped", "combined"], np.array(direct.methods)
    )
    return replace(
        direct,
        mean=blend(direct.mean, mapped, weights),
        median=direct.median + move,
        lower=(direct.lower + move).clip(0),
        upper=direct.upper + move,
        methods=tuple(labels.tolist()),
    )
