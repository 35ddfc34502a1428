"""Stored counts, as they are."""

from datetime import date
from typing import Literal

import polars as pl
from pydantic import Field

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.periods import Period
from tapshift.places import UNASSIGNED, UNLOCATED, PlaceKind
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section


class CountsOptions(Section):
    by: Literal[PlaceKind, "network"] = "stop"
    """The kind of place to sum by."""

    every: Literal["hour", "day"] = "hour"
    """The interval to sum over. A day is a service day."""

    first: date = Field(date.min, alias="from")
    """The first service day."""

    last: date = Field(date.max, alias="to")
    """The last service day."""

    only: CommaList = ()
    """Only these places."""


def counts(workspace: Workspace, options: CountsOptions) -> Report:
    period = Period(options.first, options.last)
    if options.every == "hour":
        workspace.history.require_hourly(period)
    by = options.by
    minutes = HOUR_MINUTES if options.every == "hour" else DAY_MINUTES
    sums = workspace.history.counts(by, minutes, period, only=options.only)
    place = pl.col("place").fill_null(UNLOCATED if by == "stop" else UNASSIGNED)
    places = [place.alias(by)] if by != "network" else []
    rows = sums.sort("time", "place", nulls_last=True).select("time", *places, "entries", "exits")
    return Report(rows, notes=["There are no counts to show."] if rows.is_empty() else [])
