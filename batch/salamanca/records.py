"""The representatives' models, and their record on rolling windows."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from datetime import date, timedelta

from tapshift.arrays import Floats
from tapshift.batch.salamanca.models import MODELS, Parameters
from tapshift.batch.salamanca.panel import Panel
from tapshift.batch.salamanca.series import Series
from tapshift.batch.salamanca.state import State
from tapshift.batch.salamanca.trials import Trial, run_trial
from tapshift.batch.salamanca.windows import Window, combine
from tapshift.execution import Progress
from tapshift.settings.clusters import ClusterSettings

# As multiples of the windows of a first fit.
_WEIGHED = 2
_KEPT = 4


class ClusterModel(State):
    """One cluster's. `parameters` holds the models still in play; None means not searched yet."""

    representative: str
    parameters: dict[str, Parameters | None]
    dropped: dict[str, str]  # Models that are out until the next search, and why.
    windows: tuple[Window, ...]
    ahead: Window | None  # The days to come, unless every model has dropped out.


def blank_model(representative: str) -> ClusterModel:
    return ClusterModel(
        representative=representative,
        parameters=dict.fromkeys(MODELS),
        dropped={},
        windows=(),
        ahead=None,
    )


@dataclass(frozen=True)
class Runner:
    settings: ClusterSettings
    executor: Executor
    progress: Progress

    def extend(
        self, records: Mapping[int, ClusterModel], panel: Panel, since: date
    ) -> dict[int, ClusterModel]:
        """Make the windows of the days from `since` afresh, and the forecast after the last."""
        if since in panel.days and all(_forecasts(record, since) for record in records.values()):
            records = {cluster: _settled(record, panel) for cluster, record in records.items()}
            since += timedelta(days=1)
        days = [day for day in panel.days if day >= since]
        origins = [*days, panel.days[-1] + timedelta(days=1)]
        training_days = self.settings.training_days * panel.spans.season
        futures = {}
        for cluster, record in records.items():
            stop = record.representative
            series = [Series.before(day, panel, stop, training_days) for day in origins]
            for name, parameters in record.parameters.items():
                futures[cluster, name] = self.executor.submit(
                    run_trial, name, parameters, series, self.settings.model_seconds
                )
                self._report(sum(future.done() for future in futures.values()), records)
        waiting = [future for future in futures.values() if not future.done()]
        for finished, _ in enumerate(as_completed(waiting), 1):
            self._report(len(futures) - len(waiting) + finished, records)
        return {
            cluster: _extended(
                record,
                {name: futures[cluster, name].result() for name in record.parameters},
                panel,
                origins,
                since,
            )
            for cluster, record in records.items()
        }

    def _report(self, done: int, records: Mapping[int, ClusterModel]) -> None:
        total = sum(len(record.parameters) for record in records.values())
        self.progress("Fitting the representatives' models", done, total)


def _forecasts(record: ClusterModel, day: date) -> bool:
    return record.ahead is not None and record.ahead.day == day


def _settled(record: ClusterModel, panel: Panel) -> ClusterModel:
    """Turn the first day of the standing forecast into a window, which saves fitting it again."""
    assert record.ahead
    first_day = {
        name: record.ahead.forecasts[name][: len(panel.hours)] for name in record.parameters
    }
    window = _window(record.ahead.day, first_day, record, panel, record.windows)
    return record.model_copy(update={"windows": (*record.windows, window)})


def _window(
    day: date,
    forecasts: dict[str, Floats],
    record: ClusterModel,
    panel: Panel,
    past: Sequence[Window],
) -> Window:
    actual = panel.between(day, day).counts_at(record.representative).ravel()
    return combine(day, forecasts, actual, past[-_WEIGHED * panel.spans.scored :])


def _extended(
    record: ClusterModel,
    trials: Mapping[str, Trial],
    panel: Panel,
    origins: Sequence[date],
    since: date,
) -> ClusterModel:
    failures = {name: trial.failure for name, trial in trials.items() if trial.failure}
    working = {name: trial for name, trial in trials.items() if name not in failures}
    windows = [window for window in record.windows if window.day < since]
    ahead = None
    if working:
        for index, day in enumerate(origins):
            forecasts = {name: trial.forecasts[index] for name, trial in working.items()}
            windows.append(_window(day, forecasts, record, panel, windows))
        ahead = windows.pop()
    return ClusterModel(
        representative=record.representative,
        parameters={name: trial.parameters for name, trial in working.items()},
        dropped=record.dropped | failures,
        windows=tuple(windows[-_KEPT * panel.spans.scored :]),
        ahead=ahead,
    )
