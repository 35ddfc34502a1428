"""Day-ahead forecasts of past days, each made from the days before it, and their errors."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from datetime import date

import numpy as np

from tapshift.arrays import Singles
from tapshift.batch.forecasting.auto import auto_forecast
from tapshift.batch.forecasting.direct import direct_forecast
from tapshift.batch.salamanca import pipeline
from tapshift.batch.salamanca.accuracy import DayError, NetworkErrors
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.mapping import paper_forecast
from tapshift.batch.salamanca.panel import Panel, cells_of
from tapshift.batch.salamanca.records import Runner
from tapshift.batch.salamanca.survey import DEFAULTS, survey
from tapshift.errors import NotEnoughDataError
from tapshift.execution import INLINE, Progress, no_progress
from tapshift.grid import Grid
from tapshift.settings.clusters import ClusterSettings


@dataclass(frozen=True)
class Backtest:
    fit: Fit
    """Searched for before the first test day, then refitted through the last."""

    network: NetworkErrors


def backtest(
    history: Grid,
    days: int = 7,
    settings: ClusterSettings = DEFAULTS,
    *,
    executor: Executor = INLINE,
    progress: Progress = no_progress,
) -> Backtest:
    """Test on the last `days` whole days, or on as many as leave enough to learn from."""
    tested = _test_days(survey(history, settings).panel(history), days)
    before = history.between(None, history.calendar.start_of(tested[0]))
    fit = pipeline.fit(before, settings, executor=executor, progress=progress)
    runner = Runner(fit.settings, executor, no_progress)
    futures: list[Future[list[DayError]]] = []
    for day in tested:
        progress("Refitting day by day", len(futures), len(tested))
        through = history.between(None, history.calendar.end_of(day))
        futures.append(executor.submit(_errors_on, day, through, fit))
        fit = pipeline.refit(fit, fit.survey.panel(through), runner)
    progress("Refitting day by day", len(tested), len(tested))
    errors: list[DayError] = []
    for done, future in enumerate(futures, 1):
        errors += future.result()
        progress("Scoring every stop", done, len(tested))
    return Backtest(fit, NetworkErrors(errors=tuple(errors)))


def seasonal_naive(past: Grid, future: Grid, day: date) -> Singles:
    """The same hours of the latest same weekday with data, or failing that of the latest day."""
    panel = Panel.of(past)
    source = max(panel.days, key=lambda earlier: (earlier.weekday() == day.weekday(), earlier))
    _, hour = cells_of(future.intervals, (), panel.hours)
    return np.asarray(np.nan_to_num(panel.values[panel.days.index(source), hour]))


def _test_days(panel: Panel, days: int) -> Sequence[date]:
    """Each needs enough days before it, within the window that clusters are made from."""
    needed = panel.spans.fewest_to_train + 1
    tested = panel.days[needed:][-days:]
    for first, day in enumerate(tested):
        before = panel.between(date.min, panel.days[panel.days.index(day) - 1])
        if len(before.window().days) >= needed:
            return tested[first:]
    raise NotEnoughDataError(
        f"a backtest needs {needed + 1} recent whole days of counts, "
        f"and there are {len(panel.window().days)}: load more days"
    )


def _errors_on(day: date, history: Grid, fit: Fit) -> list[DayError]:
    start, end = history.calendar.start_of(day), history.calendar.end_of(day)
    past, future = history.between(None, start), history.between(start, end)
    steps = future.intervals.height  # The data may end before the night does.
    direct = direct_forecast(past, start, end, boost=False).median[:steps]
    forecasts = {
        "paper": paper_forecast(fit, future.intervals, history.stops, direct)[0],
        "auto": auto_forecast(past, start, end, fit=fit).median[:steps],
        "seasonal naive": seasonal_naive(past, future, day),
    }
    return [DayError.of(day, name, values, future.values) for name, values in forecasts.items()]
