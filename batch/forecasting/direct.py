"""Each stop's forecast from its own past and the network's: profile, correction and interval."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import polars as pl

from tapshift.batch.arrays import Indices, Mask, Singles
from tapshift.batch.forecasting.boosting import Booster
from tapshift.batch.forecasting.days import Cells, DayTable
from tapshift.batch.forecasting.hindcasts import Hindcast, hindcasts
from tapshift.batch.forecasting.horizon import MOST_DAYS_AHEAD
from tapshift.batch.forecasting.intervals import COVERAGE, Spread
from tapshift.batch.forecasting.profile import FULL_WEEK, forecast_profile
from tapshift.batch.forecasting.quantiles import count_quantile
from tapshift.batch.forecasting.result import Forecast
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import InputError
from tapshift.grid import Grid

HISTORY_DAYS = 70
DAILY_HISTORY_DAYS = 400  # Daily counts are small enough to keep last year's holidays in view.

_SAMPLE_STOPS = 300  # Hindcasts are made for at most this many.
_MEDIAN_DISPERSION = 2.0  # Spread beyond this comes from whole days' levels, and has no skew.


def history_days(minutes: int) -> int:
    """How many days, up to the newest data, a forecast learns from."""
    return DAILY_HISTORY_DAYS if minutes == DAY_MINUTES else HISTORY_DAYS


@dataclass(frozen=True)
class Question:
    """The intervals to forecast, and all that may be known when they begin."""

    history: Grid
    table: DayTable
    intervals: pl.DataFrame
    cells: Cells
    lead: Indices  # For each interval, whole days since the data ended.

    @classmethod
    def pose(cls, history: Grid, start: datetime, end: datetime, exclude: Mask | None) -> Self:
        if end <= start:
            raise InputError("a forecast must end after it starts")
        intervals = history.calendar.intervals(start, end, history.minutes)
        past = history.between(None, intervals["time"][0])
        table = DayTable.fold(past, exclude, history_days(history.minutes))
        cells = Cells.of(intervals, history.minutes, history.calendar)
        last_slot = np.flatnonzero(table.seen[-1].any(axis=1))[-1]
        lead = cells.days[cells.day] - table.days[-1] - (cells.slot <= last_slot)
        return cls(past, table, intervals, cells, lead.clip(0, MOST_DAYS_AHEAD - 1))

    def sample(self) -> Indices:
        """The stops that stand for all in the hindcasts, spread evenly from quiet to busy."""
        by_size = np.argsort(self.table.riders.sum(axis=(0, 1)), kind="stable")
        picks = np.linspace(0, len(by_size) - 1, min(len(by_size), _SAMPLE_STOPS))
        return np.sort(by_size[picks.round().astype(np.intp)])

    def hindcasts(self, stops: Indices, *, clued: bool) -> list[Hindcast]:
        days_ahead = int(self.lead.max()) + 1
        return hindcasts(self.table.at(stops), int(self.cells.slot[0]), days_ahead, clued=clued)


def expected_riders(
    history: Grid, start: datetime, end: datetime, *, exclude: Mask | None = None
) -> Grid:
    """The `mean` of `direct_forecast` alone, at about a twentieth of the cost."""
    question = Question.pose(history, start, end, exclude)
    mean = forecast_profile(question.table, question.cells).mean
    constant, value = _constant_stops(question.table)
    mean[:, constant] = value
    return Grid(question.intervals, history.stops, mean, history.minutes, history.calendar)


def direct_forecast(
    history: Grid,
    start: datetime,
    end: datetime,
    *,
    exclude: Mask | None = None,
    boost: bool = True,
) -> Forecast:
    """Forecast each interval that overlaps [start, end), from the intervals before those.

    `exclude`, shaped like `history.values`, marks counts not to learn from.
    """
    question = Question.pose(history, start, end, exclude)
    return answer(question, question.hindcasts(question.sample(), clued=boost), boost=boost)


def answer(question: Question, record: list[Hindcast], *, boost: bool) -> Forecast:
    booster = Booster.fit(record) if boost else None
    clued = int((question.lead == 0).sum()) if booster else 0
    profile = forecast_profile(question.table, question.cells, clued)
    spread = Spread.calibrate(record, int(question.lead.max()) + 1)
    mean, dispersion = profile.mean, spread.dispersion(profile, question.lead)
    median = count_quantile(mean, dispersion.clip(max=_MEDIAN_DISPERSION), 0.5)
    if booster and clued:
        median = booster.correct(profile, median)
    median = median.clip(0).round()
    lower = np.minimum(count_quantile(mean, dispersion, (1 - COVERAGE) / 2).round(), median)
    upper = np.maximum(count_quantile(mean, dispersion, (1 + COVERAGE) / 2).round(), median)
    constant, value = _constant_stops(question.table)
    for riders in (mean, median, lower, upper):
        riders[:, constant] = value
    methods = _methods(question.table, constant, mean)
    return Forecast(question.intervals, question.history.stops, mean, median, lower, upper, methods)


def _constant_stops(table: DayTable) -> tuple[Mask, Singles]:
    """The stops whose count has never varied in two days or more, and their counts."""
    highest = table.riders.max(axis=(0, 1))
    lowest = table.riders.min(axis=(0, 1), where=table.seen, initial=np.inf)
    constant = (lowest == highest) & (table.seen.sum(axis=(0, 1)) >= 2 * table.seen.shape[1])
    return constant, highest[constant]


def _methods(table: DayTable, constant: Mask, mean: Singles) -> tuple[str, ...]:
    days_with_riders = table.riders.any(axis=1).sum(axis=0)
    just_closed = ~table.riders[-2:].any(axis=(0, 1)) & ~mean.any(axis=0) & mean.any()
    labels = {
        "constant": constant & (days_with_riders > 0),
        "closed": ~table.in_use[-1] | just_closed | (days_with_riders == 0),
        "short history": table.in_use.sum(axis=0) < FULL_WEEK,
        "rarely used": days_with_riders < len(table.days) / FULL_WEEK,
    }
    return tuple(np.select(list(labels.values()), list(labels), "direct").tolist())
