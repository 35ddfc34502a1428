"""A forecast made now, from the stored counts."""

from collections import Counter
from datetime import datetime, timedelta

import polars as pl
from pydantic import Field

from tapshift.batch.forecasting.frames import METHODS, Method
from tapshift.batch.forecasting.horizon import MOST_DAYS_AHEAD, MOST_HOURS, Horizon
from tapshift.batch.forecasting.paper import Modelling
from tapshift.batch.forecasting.result import Forecast
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import InputError, NotFoundError
from tapshift.grid import Grid
from tapshift.service.analysis.clustering import stored_fit
from tapshift.service.forecasts.past import Extent, disrupted
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.clusters import ClusterSettings
from tapshift.settings.section import CommaList

_YEARS = range(1971, 2200)
_STOPS_IN_FULL, _STOPS_SUMMED = 3, 20


class ForecastOptions(ClusterSettings):
    start: str | None = None
    """A local time, such as 2025-10-01T06:00; only earlier counts are used. By default, where the
    counts end."""

    hours: int = Field(24, ge=1, le=MOST_HOURS)
    """How far ahead to forecast. Daily counts get whole days."""

    method: Method = "auto"
    """`auto` serves each stop what has lately done best; `paper` is the Salamanca method."""

    only: CommaList = ()
    """Show only these stops."""


def forecast(workspace: Workspace, options: ForecastOptions) -> Report:
    extent, now = Extent.of(workspace.history), workspace.clock.now()
    calendar = workspace.history.calendar()
    start = _parsed(options.start) if options.start else extent.end(now)
    minutes = extent.minutes(start.replace(tzinfo=start.tzinfo or calendar.zone))
    horizon = Horizon.of(start, options.hours, minutes, calendar)
    under_way = calendar.intervals(now, now + timedelta(seconds=1), minutes)["time"][0]
    history = extent.grid("stop", minutes, min(horizon.start, under_way))
    if unknown := sorted(set(options.only) - set(history.stops)):
        raise NotFoundError(f"stop {unknown[0]!r} has no recent entries: see `tapshift stops`")
    result = _compute(workspace, options, history, horizon)
    names = workspace.history.stops().names
    rows = result.frame().with_columns(name=pl.col("stop").replace(names))
    if options.only:
        rows = rows.filter(pl.col("stop").is_in(options.only))
    return Report(rows, blocks=_blocks(rows, history), notes=_notes(history, horizon))


def _parsed(text: str) -> datetime:
    try:
        start = datetime.fromisoformat(text.strip())
    except ValueError:
        start = None
    if start is None or start.year not in _YEARS:
        raise InputError(f"{text!r} is not a time to start from: write 2025-10-01T06:00")
    return start


def _compute(
    workspace: Workspace, options: ForecastOptions, history: Grid, horizon: Horizon
) -> Forecast:
    # The service's fit may have seen counts from after a given start.
    fit = None if options.start else stored_fit(workspace)
    last_day = history.intervals["day"][-1]
    if fit and (
        fit.survey.minutes != history.minutes or not 0 <= (last_day - fit.last_day).days <= 1
    ):
        fit = None
    modelling = Modelling(options.alone())
    if not workspace.serving:  # In the service all of it runs in one worker.
        modelling = Modelling(options.alone(), workspace.executor, workspace.progress)
    return workspace.compute(
        METHODS[options.method],
        history,
        horizon.start,
        horizon.end,
        exclude=disrupted(workspace, history, horizon.start),
        fit=fit,
        modelling=modelling,
    )


def _notes(history: Grid, horizon: Horizon) -> list[str]:
    notes, last_day = [], history.intervals["day"][-1]
    if history.minutes == DAY_MINUTES:
        notes.append("The counts are daily, so each row is a whole service day.")
    if (history.calendar.day_of(horizon.start) - last_day).days > MOST_DAYS_AHEAD:
        notes.append(f"The counts end on {last_day}: this assumes that nothing has changed since.")
    if history.calendar.country is None:
        notes.append("No country is set, so public holidays are forecast as ordinary days.")
    return notes


def _blocks(rows: pl.DataFrame, history: Grid) -> list[Block]:
    calendar, riders = history.calendar, pl.col("mean").sum().round().cast(pl.Int64)
    stops = (
        rows.group_by("stop", "name", "method")
        .agg(riders=riders, peak=pl.col("forecast").max().cast(pl.Int64))
        .sort(["riders", "stop"], descending=[True, False])
    )
    methods = ", ".join(
        f"{name} {count:,}" for name, count in Counter(stops["method"]).most_common()
    )
    days = rows.select(calendar.service_days(pl.col("time").unique()).unique().sort()).to_series()
    start = rows["time"][0].astimezone(calendar.zone)
    sentences = [
        f"{rows['mean'].sum():,.0f} entries are expected from {start:%a %Y-%m-%d %H:%M}.",
        f"Stops by method: {methods}.",
        *(f"{day} is a holiday: {name}." for day in days if (name := calendar.holiday(day))),
    ]
    if stops.height <= _STOPS_IN_FULL:
        columns = pl.col("forecast", "lower", "upper").round().cast(pl.Int64)
        return [Block("", sentences, rows.select("time", "name", columns))]
    hint = "`--only STOP` shows a stop's 90% intervals, and `--format csv` those of all."
    return [
        Block("", sentences, rows.group_by("time").agg(riders=riders).sort("time")),
        Block("Busiest stops", [hint], stops.head(_STOPS_SUMMED)),
    ]
