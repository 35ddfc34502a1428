"""Planned closures and special days."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl
from pydantic import Field

from tapshift.calendar import INSTANT, Calendar
from tapshift.errors import InputError, LimitError, NotFoundError
from tapshift.periods import Period, instant
from tapshift.plans import Plan, PlanKind
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section
from tapshift.store.database import Transaction
from tapshift.store.network import read_calendar, write_calendar
from tapshift.store.plans import delete_plan, read_plans, write_plan

_COLUMNS = pl.Schema(
    {name: INSTANT if name in ("start", "end") else pl.String() for name in Plan.model_fields}
)
_LONGEST_HOLIDAY = timedelta(days=31)


class PlansOptions(Section):
    pass


class AddOptions(Section):
    first: str = Field(alias="from")
    """When it begins: a service day, or a local time such as 2025-06-07T22:00."""

    last: str | None = Field(None, alias="to")
    """Its last service day, or the local time at which it ends: by default its first day."""

    kind: PlanKind = "closure"
    """A closure or an event excuses changes; a holiday is judged against other holidays."""

    stop: CommaList = ()
    """The stops concerned: with no stop or line, the whole network."""

    line: CommaList = ()
    """Every stop of these lines or routes."""

    note: str = Field("", max_length=500)
    """What it is, for those who read the list."""


class RemoveOptions(Section):
    id: str
    """The plan's id, as `tapshift plans` lists it."""


def plans(workspace: Workspace, options: PlansOptions) -> Report:
    with workspace.database.read() as reader:
        listed = read_plans(reader)
    report = _report(workspace, listed, "" if listed else "Nothing is planned.")
    return replace(report, document=listed)


def add(workspace: Workspace, options: AddOptions) -> Report:
    calendar = workspace.history.calendar()
    start = instant(options.first, calendar, ends=False)
    end = instant(options.last or str(calendar.day_of(start)), calendar, ends=True)
    if end <= start:
        raise InputError("the plan ends before it starts: give a later --to")
    stops = _stops(workspace, options)
    if options.kind == "holiday":
        _require_holiday(start, end, stops, calendar)
    digest = hashlib.sha256(repr((start, end, stops)).encode()).hexdigest()
    plan_id = f"{options.kind}-{calendar.day_of(start):%Y%m%d}-{digest[:6]}"
    plan = Plan(id=plan_id, kind=options.kind, start=start, end=end, stops=stops, note=options.note)
    with workspace.database.write() as transaction:
        write_plan(transaction, plan)
        _update_holidays(transaction)
    return replace(_report(workspace, [plan], "Added."), document=plan)


def remove(workspace: Workspace, options: RemoveOptions) -> Report:
    with workspace.database.write() as transaction:
        plan = delete_plan(transaction, options.id)
        _update_holidays(transaction)
    return replace(_report(workspace, [plan], "Removed."), document=plan)


def _stops(workspace: Workspace, options: AddOptions) -> tuple[str, ...]:
    """A misspelt stop would excuse nothing, and nobody would know until the pager went off."""
    if not (options.stop or options.line):
        return ()
    described = workspace.history.stops().frame
    served = workspace.history.service().drop_nulls("stop")
    station_of = dict(described.select("stop", pl.coalesce("station", "stop").alias("of")).rows())
    known = {*station_of, *served["stop"]}
    if unknown := [stop for stop in options.stop if known and stop not in known]:
        raise NotFoundError(f"there is no stop {unknown[0]!r}: `tapshift stops` lists their ids")
    stops = set(options.stop)
    for line in options.line:
        on_line = described.filter(pl.col("lines").list.contains(line))["stop"]
        if not (members := {*on_line, *served.filter(route=line)["stop"]}):
            raise NotFoundError(f"there is no line or route {line!r}")
        stops |= members
    return tuple(sorted({station_of.get(stop, stop) for stop in stops}))


def _require_holiday(
    start: datetime, end: datetime, stops: Sequence[str], calendar: Calendar
) -> None:
    if stops or any(calendar.start_of(calendar.day_of(edge)) != edge for edge in (start, end)):
        raise InputError("a holiday is whole days across the network: for less, use --kind event")
    if end - start > _LONGEST_HOLIDAY + timedelta(hours=1):
        raise LimitError(f"a holiday may last {_LONGEST_HOLIDAY.days} days at most")


def _update_holidays(transaction: Transaction) -> None:
    calendar = read_calendar(transaction)
    holidays = frozenset(
        day
        for plan in read_plans(transaction)
        if plan.kind == "holiday"
        for day in Period(calendar.day_of(plan.start), calendar.day_of(plan.end)).days()[:-1]
    )
    write_calendar(transaction, replace(calendar, extra_holidays=holidays))


def _report(workspace: Workspace, listed: Sequence[Plan], sentence: str) -> Report:
    rows = pl.DataFrame([vars(plan) | {"stops": "|".join(plan.stops)} for plan in listed], _COLUMNS)
    stops = workspace.history.stops()
    names = [", ".join(map(stops.name, plan.stops)) or "whole network" for plan in listed]
    table = rows.with_columns(stops=pl.Series(names, dtype=pl.String)) if listed else None
    return Report(rows, blocks=[Block(sentences=[sentence] if sentence else [], table=table)])
