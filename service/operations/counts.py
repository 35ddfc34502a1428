"""Stored counts, as they are."""

from datetime import date
from typing import Literal

import polars as pl
from pydantic import Field

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.daytypes import DayType, DayTypeText
from tapshift.errors import NotEnoughDataError
from tapshift.periods import Period
from tapshift.places import UNASSIGNED, UNLOCATED, kind_of
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section
from tapshift.settings.watches import Grouping
from tapshift.store.history import History
from tapshift.store.unknown import has_unknown

DURATIONS = {"15min": "15m", "hour": "1h", "day": "1d", "week": "1w", "month": "1mo"}

_MINUTES = {"15min": 15, "hour": HOUR_MINUTES}


class CountsOptions(Section):
    by: Grouping = "stop"
    """What to sum by: stop, route, line, zone, mode, category, network, or a column of stops."""

    every: Literal["15min", "hour", "day", "week", "month"] = "hour"
    """The interval to sum over. A day is a service day, and a week starts on Monday."""

    first: date = Field(date.min, alias="from")
    """The first service day."""

    last: date = Field(date.max, alias="to")
    """The last service day."""

    only: CommaList = ()
    """Only these places."""

    category: CommaList = ()
    """Only riders of these categories, such as fare types."""

    day_type: DayTypeText = DayType(("all",))
    """The days to use: midweek, weekday, weekend, holiday, all, or days such as mon,fri."""

    names: bool = False
    """Add each stop's `name` as a last column. A table always has it."""


def counts(workspace: Workspace, options: CountsOptions) -> Report:
    history, by, every = workspace.history, options.by, options.every
    period, minutes = Period(options.first, options.last), _MINUTES.get(every, DAY_MINUTES)
    if minutes < DAY_MINUTES:
        history.require_hourly(period)
    if minutes < HOUR_MINUTES:
        _require_quarters(history, period)
    only = history.counted_as(by, options.only)
    sums = history.counts(kind_of(by), minutes, period, only=only, category=options.category)
    calendar = history.calendar()
    days = [day for day in sums["day"].unique() if options.day_type.includes(day, calendar)]
    sums = sums.filter(pl.col("day").is_in(pl.Series(days, dtype=pl.Date).implode()))
    if every not in ("hour", "day"):
        start = _starts(every, calendar)
        sums = sums.group_by(start.alias("time"), "place").agg(pl.sum("entries", "exits"))
    place = pl.col("place").fill_null(UNLOCATED if by == "stop" else UNASSIGNED)
    places = [place.alias(by)] if by != "network" else []
    rows = sums.sort("time", "place", nulls_last=True).select("time", *places, "entries", "exits")
    notes = ["There are no counts to show."] if rows.is_empty() else []
    with history.database.read() as reader:
        if has_unknown(reader, period.first, period.last):
            notes.append("Some counts of these days were given as unknown. No sum includes them.")
    names = history.stops().names if by == "stop" else {}
    name = pl.col("stop").replace_strict(names, default=None, return_dtype=pl.String).alias("name")
    blocks = [Block(table=rows.with_columns(name))] if names else []
    named = options.names and by == "stop"
    return Report(rows.with_columns(name) if named else rows, blocks=blocks, notes=notes)


def _starts(every: str, calendar: Calendar) -> pl.Expr:
    if every in _MINUTES:
        return calendar.floor(pl.col("time"), _MINUTES[every])
    return calendar.day_starts(pl.col("day").dt.truncate(DURATIONS[every]))


def _require_quarters(history: History, period: Period) -> None:
    days = history.days().frame.filter(pl.col("day").is_between(period.first, period.last))
    coarse = days.filter(_MINUTES["15min"] % pl.col("minutes") > 0)["day"]
    if not coarse.is_empty():
        raise NotEnoughDataError(
            f"the data for {coarse[0]}..{coarse[-1]} has no quarter hours: ask `--every hour`"
        )
