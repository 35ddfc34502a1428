"""Planned closures and special days."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from pydantic import Field

from tapshift.calendar import INSTANT
from tapshift.errors import InputError
from tapshift.periods import instant
from tapshift.plans import Plan, PlanKind
from tapshift.service.planning import Planner, update_holidays
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section
from tapshift.store.plans import delete_plan, read_plans, write_plan

_COLUMNS = pl.Schema(
    {
        name: INSTANT if name in ("start", "end") else pl.String()
        for name in Plan.model_fields
        if name != "named"
    }
)


class PlansOptions(Section):
    pass


class AddOptions(Section):
    first: str = Field(alias="from")
    """When it begins: a service day, or a local time such as 2025-06-07T22:00."""

    last: str | None = Field(None, alias="to")
    """Its last service day, or the local time at which it ends: by default its first day."""

    kind: PlanKind = "closure"
    """A closure excuses changes; an event's crowd is expected; a holiday is judged as one."""

    stop: CommaList = ()
    """The stops concerned: with no stop or line, the whole network."""

    line: CommaList = ()
    """Every stop of these lines or routes."""

    type: str = Field("", max_length=500)
    """What sort of event it is, such as football. Its crowd is learned from others of its type."""

    note: str = Field("", max_length=500)
    """What it is, for those who read the list."""

    replaces: str | None = None
    """The id of a plan that this one takes the place of, also in the calendar that it came from."""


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
    words = {"type": options.type.strip(), "note": options.note}
    planner = Planner(workspace.history)
    plan = planner.plan(options.kind, start, end, options.stop, options.line, **words)
    with workspace.database.write() as transaction:
        if options.replaces:
            old = delete_plan(transaction, options.replaces)
            plan = _in_place_of(old, plan, {other.id for other in read_plans(transaction)})
        write_plan(transaction, plan)
        update_holidays(transaction)
    sentence = "Changed." if options.replaces else "Added."
    return replace(_report(workspace, [plan], sentence), document=plan)


def remove(workspace: Workspace, options: RemoveOptions) -> Report:
    with workspace.database.write() as transaction:
        plan = delete_plan(transaction, options.id)
        update_holidays(transaction)
    return replace(_report(workspace, [plan], "Removed."), document=plan)


def _in_place_of(old: Plan, new: Plan, taken: set[str]) -> Plan:
    """An id follows from time and place, which two acts on one bill share. Neither may be lost."""
    plan_id = new.id
    while plan_id in taken:
        plan_id += "x"
    return new.model_copy(update={"id": plan_id, "source": old.source})


def _report(workspace: Workspace, listed: Sequence[Plan], sentence: str) -> Report:
    places = ({"stops": "|".join(plan.stops), "lines": "|".join(plan.lines)} for plan in listed)
    rows = pl.DataFrame(
        [vars(one) | own for one, own in zip(listed, places, strict=True)], _COLUMNS
    )
    stops = workspace.history.stops()
    names = [
        ", ".join([*map(stops.name, plan.stops)] or plan.lines) or "whole network"
        for plan in listed
    ]
    shown = rows.with_columns(stops=pl.Series(names, dtype=pl.String)).drop("lines", "source")
    table = shown if listed else None
    return Report(rows, blocks=[Block(sentences=[sentence] if sentence else [], table=table)])
