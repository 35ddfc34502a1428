"""A forecast made now, from the stored counts."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial

import polars as pl
from pydantic import Field

from tapshift.batch.forecasting.frames import METHODS, Method
from tapshift.batch.forecasting.horizon import (
    MOST_DAYS,
    MOST_DAYS_AHEAD,
    MOST_HOURS,
    Every,
    Horizon,
    interval_start,
)
from tapshift.batch.forecasting.paper import Modelling
from tapshift.batch.forecasting.places import means_only
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.forecasting.spans import Span, hours_just_begun
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.errors import InputError, LimitError, NotEnoughDataError
from tapshift.places import SeriesKind
from tapshift.service.clustering import fresh_fit
from tapshift.service.forecasting import Series, kind_for, narrowed, read_years
from tapshift.service.operations.forecast_wording import blocks_of, notes_of
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.clusters import ClusterSettings
from tapshift.stream.expectations import Basis, coarse_minutes

_YEARS = range(1971, 2200)
_MOST_ROWS = 20_000_000


class ForecastOptions(Series, ClusterSettings):
    start: str | None = None
    """A local time, such as 2025-10-01T06:00; only earlier counts are used. By default, where the
    counts end."""

    hours: int | None = Field(None, ge=1, le=MOST_HOURS)
    """How far ahead to forecast: by default 24. Daily counts get whole days."""

    days: int | None = Field(None, ge=1, le=MOST_DAYS)
    """How far ahead to forecast, in days."""

    every: Every | None = None
    """What each row covers. By default an hour, and a day beyond seven days."""

    method: Method = "auto"
    """`auto` serves each stop what has lately done best; `paper` is the Salamanca method."""


def forecast(workspace: Workspace, options: ForecastOptions) -> Report:
    history, now, measure = workspace.history, workspace.clock.now(), options.measure
    calendar, days = history.calendar(), history.days(measure=measure)
    if not days:
        raise NotEnoughDataError(f"there are no {measure} to forecast from: load some first")
    data_ends = min(days.end, interval_start(now, days.minutes(), calendar))
    start = _parsed(options.start) if options.start else data_ends
    start = start.replace(tzinfo=start.tzinfo or calendar.zone).astimezone(calendar.zone)
    minutes = coarse_minutes(
        days.minutes(max(calendar.day_of(start) - timedelta(days=1), days.first))
    )
    every = options.every or ("day" if (options.days or 0) > MOST_DAYS_AHEAD else "hour")
    horizon = _horizon(options, start, every, minutes, calendar)
    known = min(horizon.start, interval_start(now, minutes, calendar))
    basis = Basis.read(history, workspace.database, known, minutes, measure)
    by = kind_for(options, basis)
    span = Span(basis.past(), None, horizon, every)
    if _needs_seasons(options, horizon, basis):
        _require_room(horizon, every, history.places() if minutes < DAY_MINUTES else 1)
        day_began = interval_start(known, DAY_MINUTES, calendar)
        span = replace(span, years=read_years(workspace, day_began, measure))
    result = workspace.compute(_served(span, workspace, options, basis, by).forecast, by)
    rows = narrowed(result.frame(), options, by, history)
    if every == "month":
        rows = _with_days(rows, result, horizon, calendar)
    blocks = blocks_of(rows, by, measure, horizon, calendar)
    rows = rows.drop("stop", "name") if by == "network" else rows.rename({"stop": by})
    return Report(rows, blocks=blocks, notes=notes_of(basis, span, result))


def _horizon(
    options: ForecastOptions, start: datetime, every: Every, minutes: int, calendar: Calendar
) -> Horizon:
    if options.hours and options.days:
        raise InputError("give --hours or --days, not both")
    if options.every == "hour" and minutes == DAY_MINUTES:
        raise NotEnoughDataError("the counts are daily, so they have no hours: ask `--every day`")
    if options.hours or (every == "hour" and not options.days):
        return Horizon.of(
            start, options.hours or 24, minutes if every == "hour" else DAY_MINUTES, calendar
        )
    if every == "hour" and minutes < DAY_MINUTES:
        first = Horizon.of(start, 1, minutes, calendar).start
        return Horizon(
            first,
            (first.astimezone(calendar.zone) + timedelta(days=options.days or 1)).astimezone(UTC),
        )
    twelve_months = (date(start.year + 1, start.month, 1) - start.date()).days
    usual = twelve_months if every == "month" else MOST_DAYS_AHEAD
    return Horizon.of_days(start, options.days or usual, calendar)


def _needs_seasons(options: ForecastOptions, horizon: Horizon, basis: Basis) -> bool:
    """A few days that lie years off, or that the paper's method serves, assume no season."""
    first, last = (basis.calendar.day_of(edge) for edge in (horizon.start, horizon.end))
    long = (last - first).days > MOST_DAYS_AHEAD or options.every == "month"
    lead = (last - basis.days.last).days - 1
    if long and options.method == "paper":
        raise LimitError(f"the paper's method forecasts {MOST_DAYS_AHEAD} days at most")
    if long and lead > 2 * MOST_DAYS:
        raise LimitError(
            f"the counts end on {basis.days.last}, too long before that to forecast it"
        )
    daily = len(basis.history.days(basis.start, basis.measure)) - len(basis.days)
    young = hours_just_begun(len(basis.marks), daily)
    helps = young or lead > 2 * MOST_DAYS_AHEAD
    return long or (options.method == "auto" and helps and lead <= 2 * MOST_DAYS)


def _require_room(horizon: Horizon, every: Every, places: int) -> None:
    hours = (horizon.end - horizon.start) // timedelta(hours=1)
    if every == "hour" and hours * places > _MOST_ROWS:
        raise LimitError(
            f"that is over {_MOST_ROWS:,} hours at all stops together: ask for fewer days, "
            "or `--every day`"
        )


def _parsed(text: str) -> datetime:
    try:
        start = datetime.fromisoformat(text.strip())
    except ValueError:
        start = None
    if start is None or start.year not in _YEARS:
        raise InputError(f"{text!r} is not a time to start from: write 2025-10-01T06:00")
    return start


def _served(
    span: Span, workspace: Workspace, options: ForecastOptions, basis: Basis, by: SeriesKind
) -> Span:
    """With the method that was asked for, at the places that will be shown."""
    modelling = Modelling(options.alone())
    if not workspace.serving:  # In the service all of it runs in one worker.
        modelling = Modelling(options.alone(), workspace.executor, workspace.progress)
    method = partial(METHODS[options.method], modelling=modelling)
    if by != "stop" and options.method == "paper":
        return replace(span, forecaster=means_only, for_sums=method)
    in_totals = span.every != "hour" and basis.minutes < DAY_MINUTES
    if by != "stop" or (in_totals and options.method == "auto"):
        return replace(span, forecaster=means_only)
    # The service's fit is of entries, and may have seen counts from after a given start.
    usable = not options.start and options.measure == "entries"
    fit = fresh_fit(workspace, basis) if usable else None
    return replace(span, forecaster=partial(method, fit=fit))


def _with_days(
    rows: pl.DataFrame, result: Forecast, horizon: Horizon, calendar: Calendar
) -> pl.DataFrame:
    """A month goes by its first day, as in `counts`, and says how many of its days it covers."""
    firsts = result.intervals["day"]
    ends = firsts.shift(-1, fill_value=calendar.day_of(horizon.end))
    months = result.intervals.select(
        "time",
        month=calendar.day_starts(pl.col("day").dt.truncate("1mo")),
        days=(ends - firsts).dt.total_days(),
    )
    return rows.join(months, "time", maintain_order="left").with_columns(time="month").drop("month")
