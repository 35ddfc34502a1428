"""A forecast made now, from the stored counts."""

from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

import polars as pl
from pydantic import Field

from tapshift.batch.forecasting.frames import METHODS, Method
from tapshift.batch.forecasting.horizon import MOST_DAYS_AHEAD, MOST_HOURS, Horizon, interval_start
from tapshift.batch.forecasting.paper import Modelling
from tapshift.batch.forecasting.places import QUICK, Forecaster, forecast_places
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.errors import InputError, NotEnoughDataError, NotFoundError
from tapshift.places import PlaceKind
from tapshift.service.clustering import fresh_fit
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.clusters import ClusterSettings
from tapshift.settings.section import CommaList
from tapshift.stream.expectations import Basis, coarse_minutes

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

    by: Literal[PlaceKind, "network"] = "stop"
    """The kind of place to forecast."""

    measure: Literal["entries", "exits"] = "entries"
    """The riders to forecast."""

    only: CommaList = ()
    """Show only these places."""


def forecast(workspace: Workspace, options: ForecastOptions) -> Report:
    history, now, by = workspace.history, workspace.clock.now(), options.by
    calendar, days = history.calendar(), history.days(measure=options.measure)
    if not days:
        raise NotEnoughDataError(
            f"there are no {options.measure} to forecast from: load some first"
        )
    data_ends = min(days.end, interval_start(now, days.minutes(), calendar))
    start = _parsed(options.start) if options.start else data_ends
    eve = calendar.day_of(start.replace(tzinfo=start.tzinfo or calendar.zone)) - timedelta(days=1)
    minutes = coarse_minutes(days.minutes(max(eve, days.first)))
    horizon = Horizon.of(start, options.hours, minutes, calendar)
    known = min(horizon.start, interval_start(now, minutes, calendar))
    basis = Basis.read(history, workspace.database, known, minutes, options.measure)
    past = basis.past()
    forecaster = _forecaster(workspace, options, basis)
    (result,) = workspace.compute(
        forecast_places, past, horizon.start, horizon.end, [by], forecaster
    )
    only = history.counted_as(by, options.only)
    if unknown := sorted(set(only) - set(result.stops)):
        raise NotFoundError(
            f"{by} {unknown[0]!r} has no recent {options.measure}: see `tapshift counts --by {by}`"
        )
    rows = result.frame().with_columns(
        name=pl.col("stop").replace(history.stops().names if by == "stop" else {})
    )
    if only:
        rows = rows.filter(pl.col("stop").is_in(only))
    blocks = _blocks(rows, options, calendar)
    rows = rows.drop("stop", "name") if by == "network" else rows.rename({"stop": by})
    return Report(rows, blocks=blocks, notes=_notes(basis, horizon))


def _parsed(text: str) -> datetime:
    try:
        start = datetime.fromisoformat(text.strip())
    except ValueError:
        start = None
    if start is None or start.year not in _YEARS:
        raise InputError(f"{text!r} is not a time to start from: write 2025-10-01T06:00")
    return start


def _forecaster(workspace: Workspace, options: ForecastOptions, basis: Basis) -> Forecaster:
    if options.by != "stop" and options.method == "auto":  # Only the stops' means are needed.
        return QUICK
    # The service's fit is of entries, and may have seen counts from after a given start.
    usable = not options.start and options.measure == "entries"
    fit = fresh_fit(workspace, basis) if usable else None
    modelling = Modelling(options.alone())
    if not workspace.serving:  # In the service all of it runs in one worker.
        modelling = Modelling(options.alone(), workspace.executor, workspace.progress)
    return partial(METHODS[options.method], fit=fit, modelling=modelling)


def _notes(basis: Basis, horizon: Horizon) -> list[str]:
    notes, last_day = [], basis.days.last
    if basis.minutes == DAY_MINUTES:
        notes.append("The counts are daily, so each row is a whole service day.")
    if (basis.calendar.day_of(horizon.start) - last_day).days > MOST_DAYS_AHEAD:
        notes.append(f"The counts end on {last_day}: this assumes that nothing has changed since.")
    if basis.calendar.country is None:
        notes.append("No country is set, so public holidays are forecast as ordinary days.")
    return notes


def _blocks(rows: pl.DataFrame, options: ForecastOptions, calendar: Calendar) -> list[Block]:
    by, riders = options.by, pl.col("mean").sum().round().cast(pl.Int64)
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
    # A stop on two lines counts for both, so the lines' sum would be more than the network's.
    in_all = "" if by != "line" or stops.height == 1 else ", summed over lines,"
    sentences = [
        f"{rows['mean'].sum():,.0f} {options.measure}{in_all} are expected "
        f"from {start:%a %Y-%m-%d %H:%M}.",
        *([f"{by.capitalize()}s by method: {methods}."] if by != "network" else []),
        *(f"{day} is a holiday: {name}." for day in days if (name := calendar.holiday(day))),
    ]
    if stops.height <= _STOPS_IN_FULL:
        columns = pl.col("forecast", "lower", "upper").round().cast(pl.Int64)
        return [Block("", sentences, rows.select("time", *["name"] * (by != "network"), columns))]
    hint = f"`--only {by.upper()}` shows a {by}'s 90% intervals, and `--format csv` those of all."
    return [
        Block("", sentences, rows.group_by("time").agg(riders=riders).sort("time")),
        Block(f"Busiest {by}s", [hint], stops.head(_STOPS_SUMMED).rename({"stop": by})),
    ]
