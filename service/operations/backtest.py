"""How well each model, each combination and each method forecast past days."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

import polars as pl
from pydantic import Field

from tapshift.batch.forecasting.horizon import MOST_DAYS, Every
from tapshift.batch.salamanca.accuracy import NetworkErrors
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.records import ClusterModel
from tapshift.batch.salamanca.windows import Window, scores
from tapshift.places import PlaceKind
from tapshift.service.clustering import (
    SurveyOptions,
    backtest_history,
    required_fit,
    scope_of,
    service_times,
    stored_backtest,
)
from tapshift.service.forecasting import Series
from tapshift.service.operations.accuracy import AccuracyOptions, accuracy
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.clusters import ClusterSettings, ModelSettings
from tapshift.wording import counted, listed


class BacktestOptions(Series, ModelSettings, SurveyOptions):
    by: Literal[PlaceKind, "network"] | None = None  # type: ignore[assignment]
    """The kind of place to score. The paper's models take stops or routes."""

    days: int = Field(7, ge=1, le=28)
    """How many of the latest days to forecast, each from the days before it."""

    ahead: int | None = Field(None, ge=1, le=MOST_DAYS)
    """Score the default forecast this many days ahead, in place of the paper's models."""

    every: Every | None = None
    """Score the default forecast's hours, days or months."""


def backtest(workspace: Workspace, options: BacktestOptions) -> Report:
    of_the_paper = options.by in (None, "stop", "route") and options.measure == "entries"
    if options.ahead or options.every or options.only or not of_the_paper:
        given = options.model_dump(include=set(AccuracyOptions.model_fields), exclude_none=True)
        return accuracy(workspace, AccuracyOptions(**given))
    fit, network = _stored(workspace, options) if options.stored else _run(workspace, options)
    days = sorted(fit.seen)[-options.days :] if options.stored or not network else network.days
    stops = workspace.history.stops()
    clusters, tables, blocks = [], [], [_network_block(network)]
    for cluster, record in fit.records.items():
        windows = [window for window in record.windows if window.day in days]
        name, table = stops.name(record.representative), scores(windows)
        identity = {"cluster": cluster, "representative": record.representative, "name": name}
        clusters.append(identity | {"scores": table} | _details(workspace, fit, record, windows))
        tables.append(table.with_columns(**{key: pl.lit(value) for key, value in identity.items()}))
        blocks.append(
            Block(f"Cluster {cluster}: {name}", _remarks(record, windows), table.drop("kind"))
        )
    totals = [network.by("method").with_columns(kind=pl.lit("network"))] if network else []
    rows = pl.concat([*tables, *totals], how="diagonal_relaxed")
    document = {
        **scope_of(fit.survey),
        "days": [day for day in days if _was_scored(day, fit)],
        "clusters": clusters,
        "network": network.by("method") if network else [],
        "network_by_day": network.by("day", "method") if network else [],
    }
    first = "cluster", "representative", "name"
    rows = rows.select(*first, pl.exclude(first))
    return Report(rows, document, blocks, _notes(options, network))


def _stored(workspace: Workspace, options: BacktestOptions) -> tuple[Fit, NetworkErrors | None]:
    stored = stored_backtest(workspace)
    return required_fit(workspace, options), stored.network if stored else None


def _run(workspace: Workspace, options: BacktestOptions) -> tuple[Fit, NetworkErrors]:
    from tapshift.batch.backtest import backtest as run_backtest

    history = backtest_history(workspace, options.last, options.days, options.by)
    settings = ClusterSettings(**options.model_dump(include=set(ModelSettings.model_fields)))
    result = run_backtest(
        history, options.days, settings, executor=workspace.executor, progress=workspace.progress
    )
    return result.fit, result.network


def _was_scored(day: date, fit: Fit) -> bool:
    return any(window.day == day for record in fit.records.values() for window in record.windows)


def _details(
    workspace: Workspace, fit: Fit, record: ClusterModel, windows: Sequence[Window]
) -> dict[str, object]:
    last = windows[-1] if windows else None
    return {
        "dropped": record.dropped,
        "weights": last.weights if last else {},
        "chosen": last.chosen if last else None,
        "last_window": _window_series(workspace, fit, last) if last else [],
    }


def _window_series(workspace: Workspace, fit: Fit, window: Window) -> pl.DataFrame:
    """Rows of `time`, `actual`, and a forecast for each model and combination."""
    steps = pl.DataFrame(
        {"hour": fit.survey.clustering.hours, "actual": window.actual, **window.forecasts},
        schema_overrides={"hour": pl.Int16},
    )
    times = service_times(workspace, fit.survey, [window.day])
    return times.join(steps, "hour", maintain_order="left").drop("day", "hour")


def _network_block(network: NetworkErrors | None) -> Block:
    if network is None:
        return Block("Whole network", ["The service has not scored the whole network yet."])
    sentence = (
        f"Every stop, {network.days[0]}..{network.days[-1]}, each day forecast from those before "
        "it. The percentage is the sum of absolute errors over the sum of riders."
    )
    table = network.by("method").rename({"error_percent": "error %"})
    return Block("Whole network", [sentence], table)


def _remarks(record: ClusterModel, windows: Sequence[Window]) -> list[str]:
    remarks = [f"{model} dropped out: {reason}." for model, reason in record.dropped.items()]
    if windows:
        last = windows[-1]
        shares = [f"{model} {share:.2f}" for model, share in last.weights[last.chosen].items()]
        remarks.append(f"On {last.day}, {last.chosen} was in use: {listed(shares, len(shares))}.")
    return remarks


def _notes(options: BacktestOptions, network: NetworkErrors | None) -> list[str]:
    if options.stored or network is None or len(network.days) == options.days:
        return []
    return [f"Only {counted(len(network.days), 'day')} had enough days before them to be tested."]
