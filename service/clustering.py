"""What the cluster job and the commands of the Salamanca method read."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Literal

import polars as pl
from pydantic import Field

from tapshift.batch.baseline.expected import history_days
from tapshift.batch.salamanca.accuracy import NetworkErrors
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.panel import spans_for
from tapshift.batch.salamanca.state import State
from tapshift.batch.salamanca.survey import Survey, survey
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.errors import InputError, NotEnoughDataError
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import UNASSIGNED, Place, SeriesKind
from tapshift.service.workspace import Workspace
from tapshift.settings.clusters import ClusterSettings, GroupingSettings
from tapshift.stops import Stops
from tapshift.store.clusters import read_result
from tapshift.stream.expectations import Basis, coarse_minutes


class SurveyOptions(GroupingSettings):
    last: date | None = Field(None, alias="to")
    """The last service day to use. By default, the newest whole one."""

    by: Literal["stop", "route"] | None = None
    """What to group. By default stops, or routes where no rider has a stop."""

    stored: bool = False
    """Answer at once with what the service last worked out."""


class StoredBacktest(State):
    search: int  # The `Fit.search_id` that it followed.
    network: NetworkErrors


def usable_days(workspace: Workspace, last: date | None = None) -> pl.DataFrame:
    days = workspace.whole_days().frame
    return days.filter(pl.col("day") <= last) if last else days


def read_history(
    workspace: Workspace, days: pl.DataFrame, at_least: int = 0, by: str | None = None
) -> Grid:
    """The counts that lead up to the last of `days`: hourly, unless that day was counted whole.
    Stops go by their ids, and routes by the text of their `Place`."""
    if days.is_empty():
        raise NotEnoughDataError("there is no whole day of counts to use: load some, or check --to")
    calendar, minutes = workspace.history.calendar(), coarse_minutes(days["minutes"][-1])
    last, length = days["day"][-1], timedelta(days=max(spans_for(minutes).history, at_least))
    first = days["day"].filter(days["day"] > last - length)[0]
    span = minutes, calendar.start_of(first), calendar.end_of(last)
    if by != "route" and (grid := workspace.history.grid(["stop"], *span)).stops:
        return replace(grid, stops=tuple(Place.parse(stop).id for stop in grid.stops))
    grid = workspace.history.grid(["route"], *span)
    routes = [route for route in grid.stops if Place.parse(route).id != UNASSIGNED]
    if by == "stop" or not routes:
        raise NotEnoughDataError(f"no entries on those days have a {by or 'stop or a route'}")
    return grid.narrowed(routes)


def backtest_history(
    workspace: Workspace, last: date | None, test_days: int, by: str | None = None
) -> Grid:
    """Enough for every method to have its usual history on the first day tested."""
    days = usable_days(workspace, last)
    longest = 0 if days.is_empty() else history_days(days["minutes"][-1])
    return read_history(workspace, days, longest + test_days, by)


def stored_backtest(workspace: Workspace) -> StoredBacktest | None:
    with workspace.database.read() as reader:
        document = read_result(reader, "backtest")
    return None if document is None else StoredBacktest.model_validate_json(document)


def stored_fit(workspace: Workspace) -> Fit | None:
    """The state that the cluster job keeps fresh, if it has run."""
    with workspace.database.read() as reader:
        document = read_result(reader, "fit")
    return None if document is None else Fit.model_validate_json(document)


def fresh_fit(workspace: Workspace, basis: Basis) -> Fit | None:
    """That state, if it is of the last whole day that a forecast learns from."""
    fit, whole = stored_fit(workspace), basis.days.whole()
    fresh = fit and whole and (fit.survey.minutes, fit.last_day) == (basis.minutes, whole.last)
    return fit if fresh else None


def required_fit(workspace: Workspace, options: SurveyOptions) -> Fit:
    if options.last or options.by:
        raise InputError("--stored gives the newest result, so it cannot be used with --to or --by")
    if fit := stored_fit(workspace):
        return fit
    raise NotEnoughDataError(
        "no clusters are stored yet: `tapshift serve` makes them once it has four whole days "
        "of counts (22 if daily); or leave out --stored"
    )


def survey_for(workspace: Workspace, options: SurveyOptions) -> Survey:
    if options.stored:
        return required_fit(workspace, options).survey
    history = read_history(workspace, usable_days(workspace, options.last), by=options.by)
    grouping = options.model_dump(include=set(GroupingSettings.model_fields))
    return workspace.compute(survey, history, ClusterSettings(**grouping))


def service_times(workspace: Workspace, surveyed: Survey, days: Sequence[date]) -> pl.DataFrame:
    """The intervals of those days that lie in the hours of service: `time`, `day` and `hour`."""
    calendar = workspace.history.calendar()
    start, end = calendar.start_of(min(days)), calendar.end_of(max(days))
    intervals = calendar.intervals(start, end, surveyed.minutes)
    return intervals.select("time", "day", hour=pl.col("minute") // HOUR_MINUTES).filter(
        pl.col("day").is_in(list(days)), pl.col("hour").is_in(surveyed.clustering.hours)
    )


def riders_at(
    workspace: Workspace, surveyed: Survey, stop: str, days: Sequence[date]
) -> pl.DataFrame:
    """Rows of `time` and `riders`, in the hours of service of those days."""
    period = Period(min(days), max(days))
    place = Place.parse(stop) if kind_surveyed(surveyed) == "route" else Place("stop", stop)
    counts = workspace.history.counts(place.kind, surveyed.minutes, period, only=(place.id,))
    return (
        service_times(workspace, surveyed, days)
        .join(counts, "time", "left", maintain_order="left")
        .select("time", riders=pl.col("entries").fill_null(0))
    )


def kind_surveyed(surveyed: Survey) -> SeriesKind:
    return "route" if surveyed.maps["stop"].str.starts_with("route:").all() else "stop"


def named(stops: Stops, column: str = "stop") -> pl.Expr:
    return pl.col(column).replace(stops.names)


def scope_of(surveyed: Survey) -> dict[str, object]:
    """The fields that open each JSON document."""
    return {
        "from": min(surveyed.days),
        "to": surveyed.last_day,
        "clustered_on": surveyed.clustering.day,
        "minutes": surveyed.minutes,
        "hours": None if surveyed.minutes == DAY_MINUTES else surveyed.clustering.hours,
    }


def scope_in_words(surveyed: Survey) -> str:
    hours = surveyed.clustering.hours
    detail = (
        "daily counts"
        if surveyed.minutes == DAY_MINUTES
        else f"{len(hours)} hours of service from {hours[0]:02}:00"
    )
    return f"{min(surveyed.days)}..{surveyed.last_day} ({len(surveyed.days)} days, {detail})"
