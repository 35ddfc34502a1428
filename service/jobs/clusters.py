"""Keeps the clusters, their maps and their representatives' forecasts fresh."""

import logging
from typing import Literal

import polars as pl

from tapshift.batch.salamanca import pipeline
from tapshift.batch.salamanca.fitted import Fit
from tapshift.errors import NotEnoughDataError
from tapshift.service.clustering import (
    StoredBacktest,
    backtest_history,
    read_history,
    stored_backtest,
    stored_fit,
    usable_days,
)
from tapshift.service.workspace import Workspace
from tapshift.store.clusters import drop_results, read_result, write_result

log = logging.getLogger(__name__)

BACKTEST_DAYS = 7

Step = Literal["fit", "backtest"]


class ClusterJob:
    """Refits when a whole day is new or amended. The network-wide backtest costs far more, so it
    follows only a search, and waits for a beat on which the counts have stood still."""

    name = "clusters"
    every_seconds = 15.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._done: dict[Step, object] = {}

    def run(self) -> bool:
        days = usable_days(self._workspace)
        inputs = days.height, days["revision"].max()
        step: Step = "backtest" if self._done.get("fit") == inputs else "fit"
        if days.is_empty():
            self._done.clear()
            return self._withdraw()
        if self._done.get(step) == inputs:
            return False
        try:
            worked = self._refit(days) if step == "fit" else self._backtest()
        except NotEnoughDataError as error:
            log.info("the cluster %s must wait: %s", step, error)
            worked = step == "fit" and self._withdraw()
        self._done[step] = inputs
        return worked

    def _withdraw(self) -> bool:
        """Drop a fit whose counts have been unloaded. Return whether there was one."""
        with self._workspace.database.read() as reader:
            if read_result(reader, "fit") is None:
                return False
        with self._workspace.database.write() as transaction:
            drop_results(transaction)
        return True

    def _refit(self, days: pl.DataFrame) -> bool:
        workspace = self._workspace
        previous, history = stored_fit(workspace), read_history(workspace, days)
        # All in one worker: each further one would spend longer on imports than a refit takes.
        fit = workspace.compute(pipeline.fit, history, workspace.settings.alone(), previous)
        if previous and (fit.seen, fit.settings) == (previous.seen, previous.settings):
            return False
        with workspace.database.write() as transaction:
            write_result(transaction, "fit", fit.model_dump_json())
        _log_news(fit, previous)
        return True

    def _backtest(self) -> bool:
        workspace = self._workspace
        fit, previous = stored_fit(workspace), stored_backtest(workspace)
        if fit is None or (previous and previous.search == fit.search_id):
            return False
        from tapshift.batch.backtest import backtest

        history = backtest_history(workspace, fit.searched_on, BACKTEST_DAYS)
        result = workspace.compute(backtest, history, BACKTEST_DAYS, fit.settings)
        stored = StoredBacktest(search=fit.search_id, network=result.network)
        with workspace.database.write() as transaction:
            write_result(transaction, "backtest", stored.model_dump_json())
        return True


def _log_news(fit: Fit, previous: Fit | None) -> None:
    searched = previous is None or previous.search_id != fit.search_id
    if searched:
        log.info("formed %d clusters of stops: %s", len(fit.records), fit.searched_because)
    for cluster, record in fit.records.items():
        known = previous.records[cluster].dropped if previous and not searched else {}
        for model in record.dropped.keys() - known.keys():
            log.warning("%s dropped out of cluster %d: %s", model, cluster, record.dropped[model])
    for stop in sorted(_broken_away(fit) - _broken_away(previous)):
        log.info("stop %r has broken away from its representative", stop)


def _broken_away(fit: Fit | None) -> set[str]:
    return set(fit.survey.maps.drop_nulls("breakaway")["stop"]) if fit else set()
