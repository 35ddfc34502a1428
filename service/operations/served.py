"""The forecasts that the service stored, and how they did."""

from dataclasses import asdict, replace
from datetime import timedelta

import polars as pl
from pydantic import Field

from tapshift.batch.forecasting.horizon import interval_start
from tapshift.batch.forecasting.rows import unpacked
from tapshift.calendar import INSTANT
from tapshift.errors import NotEnoughDataError, NotFoundError
from tapshift.periods import Period
from tapshift.places import UNLOCATED, SeriesKind
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.forecasts import Issue, read_accuracy, read_issue, read_newest, read_scores

_ACCURACY = {"days_ahead": pl.Int64, "error": pl.Float64, "coverage": pl.Float64, "days": pl.Int64}


class ServedOptions(Section):
    stop: str | None = None
    """The stop to show. By default, the whole network."""

    days: int = Field(7, ge=0, le=400)
    """How many past days to show before the newest forecast."""


class ScoresOptions(Section):
    pass


def served(workspace: Workspace, options: ServedOptions) -> Report:
    stop, calendar = options.stop or None, workspace.history.calendar()
    with workspace.database.read() as reader:
        issue = read_issue(reader)
        if issue is None:
            raise NotEnoughDataError(
                "no forecast is stored yet: `tapshift serve` stores one after each whole day of "
                "counts, and `tapshift forecast` makes one now"
            )
        first = issue.origin - timedelta(days=options.days)
        kept = read_newest(reader, stop, first)
    if kept.is_empty():
        raise NotFoundError(f"no forecast is stored for stop {stop!r}: `tapshift stops` lists them")
    period = Period(first, kept["day"][-1])
    rows = (
        calendar.intervals(calendar.start_of(first), calendar.end_of(period.last), issue.minutes)
        .join(unpacked(kept, issue.minutes, calendar), "time", "left")
        .join(_actuals(workspace, issue, stop, period), "time", "left")
        .select("time", "forecast", "lower", "upper", "mean", "actual")
        .sort("time")
    )
    name = workspace.history.stops().name(stop) if stop else "The whole network"
    about = {"stop": stop, "name": name, "method": kept["method"][-1]}
    sentence = (
        f"{name}: the {about['method']} forecast from {issue.origin}, made on "
        f"{issue.made_at.astimezone(calendar.zone):%Y-%m-%d at %H:%M}, with its 90% interval."
    )
    document = {**about, **issue.model_dump(exclude={"inputs"}), "rows": rows}
    table = rows.drop("mean").cast({pl.Float64: pl.Int64})
    return Report(rows, document, [Block(sentences=[sentence], table=table)])


def _actuals(workspace: Workspace, issue: Issue, stop: str | None, period: Period) -> pl.DataFrame:
    """Entries in each finished interval that the data covers."""
    history, calendar = workspace.history, workspace.history.calendar()
    start, days = calendar.start_of(period.first), history.days()
    ends = days.end + timedelta(minutes=issue.minutes) - timedelta.resolution if days else start
    end = interval_start(min(ends, workspace.clock.now()), issue.minutes, calendar)
    if end <= start:
        return pl.DataFrame(schema={"time": INSTANT, "actual": pl.Int64})
    kind: SeriesKind = "unlocated" if stop == UNLOCATED else "stop" if stop else "network"
    only = (stop,) if stop and kind == "stop" else ()
    heard = history.heard([kind], issue.minutes, start, end, only=only)
    total = replace(heard, stops=("",), values=heard.values.sum(axis=1, keepdims=True))
    actual = pl.Series(history.days(end).masked(total).values[:, 0], nan_to_null=True)
    return heard.intervals.select("time", actual=actual.cast(pl.Int64))


def scores(workspace: Workspace, options: ScoresOptions) -> Report:
    with workspace.database.read() as reader:
        accuracy, days = read_accuracy(reader), read_scores(reader)
    rows = pl.DataFrame([asdict(one) for one in accuracy], _ACCURACY)
    by_day = days.select(
        "day",
        "days_ahead",
        "riders",
        error=(pl.col("absolute_error") / pl.when(pl.col("riders") > 0).then("riders")).round(4),
        coverage=(pl.col("covered") / pl.col("judged")).fill_nan(None).round(4),
    )
    sentence = (
        "Error is the sum of absolute errors over the sum of riders. Coverage is the share of "
        "counts inside the 90% interval, where 20 riders or more were expected."
        if accuracy
        else "Nothing is scored yet: the service scores a stored forecast when its day is over. "
        "`tapshift forecast accuracy` scores the loaded history now."
    )
    percents = {f"{name} %": (pl.col(name) * 100).round(1) for name in ("error", "coverage")}
    table = rows.select(pl.col("days_ahead").alias("days ahead"), "days", **percents)
    return Report(rows, {"accuracy": rows, "days": by_day}, [Block("", [sentence], table)])
