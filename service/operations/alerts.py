"""Incidents: listing them, looking into one, and what a user can do about it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Annotated, Any

import polars as pl
from pydantic import Field, StringConstraints

from tapshift.calendar import INSTANT
from tapshift.errors import NotFoundError
from tapshift.incidents import Incident, IncidentKind, Mark, Verdict, day_in_id
from tapshift.periods import Period
from tapshift.service.incidents import lifecycle
from tapshift.service.incidents.hindsight import review
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.incidents import read_events, read_incident, read_incidents
from tapshift.store.outbox import read_deliveries
from tapshift.wording import counted

_NAME = r"^[^\p{Cc}]{1,80}$"
_INCIDENT_COLUMNS: dict[str, Any] = {
    "id": pl.String,
    "kind": pl.String,
    "severity": pl.String,
    "state": pl.String,
    "since": INSTANT,
    "opened_at": INSTANT,
    "resolved_at": INSTANT,
    "observed": pl.Float64,
    "expected": pl.Float64,
    "riders_affected": pl.Float64,
    "stops": pl.String,
    "summary": pl.String,
    "resolution": pl.String,
    "acknowledged_by": pl.String,
    "accepted_by": pl.String,
    "found_afterwards": pl.Boolean,
}
_STOP_COLUMNS: dict[str, Any] = {
    "stop": pl.String,
    "name": pl.String,
    "direction": pl.String,
    "detected_at": INSTANT,
    "observed": pl.Float64,
    "expected": pl.Float64,
}


class AlertsOptions(Section):
    only_open: bool = Field(False, alias="open")
    """Only incidents that have not ended."""

    kind: tuple[IncidentKind, ...] = ()
    """Only these kinds."""

    first: date = Field(date.min, alias="from")
    """Only incidents that were open on this service day or later."""

    last: date = Field(date.max, alias="to")
    """Only incidents that had begun by this service day."""

    stop: str | None = None
    """Only incidents that list this stop."""


class IncidentOptions(Section):
    id: str
    """The incident's id, as `tapshift alerts` lists it."""


class ActionOptions(IncidentOptions):
    user: Annotated[str, StringConstraints(strip_whitespace=True, pattern=_NAME)] = "API"
    """The name to record. On the command line, your login name is the default."""


class MarkOptions(ActionOptions):
    verdict: Verdict = Field(alias="as")
    """The baseline learns from a false alarm's counts, and never from a data fault's."""

    note: str = Field("", max_length=500)
    """Why, for those who read it later."""


def alerts(workspace: Workspace, options: AlertsOptions) -> Report:
    period, calendar = Period(options.first, options.last), workspace.history.calendar()
    after = calendar.start_of(period.first) if period.first.year > date.min.year else None
    hindsight = not options.only_open  # What is found afterwards is never open.
    notes = review(workspace, period) if hindsight else []
    with workspace.database.read() as reader:
        incidents = read_incidents(
            reader, only_open=options.only_open, active_after=after, hindsight=hindsight
        )
    report = report_incidents(
        [
            incident
            for incident in incidents
            if calendar.day_of(incident.since) <= period.last
            and (not options.kind or incident.kind in options.kind)
            and (not options.stop or any(stop.stop == options.stop for stop in incident.stops))
        ]
    )
    return replace(report, notes=notes)


def report_incidents(incidents: Sequence[Incident]) -> Report:
    """Incidents in every form; the JSON is a plain list of them."""
    rows = _incident_rows(incidents)
    if not incidents:
        return Report(rows, document=[], blocks=[Block(sentences=["There are no incidents."])])
    still_open = rows["resolved_at"].null_count()
    tally = f"{counted(len(incidents), 'incident')}, {still_open} still open."
    if past := rows["found_afterwards"].sum():
        tally += f" Found afterwards in loaded history, and sent to nobody: {past:,}."
    table = rows.select("id", "severity", "state", "opened_at", "summary")
    return Report(rows, document=list(incidents), blocks=[Block(sentences=[tally], table=table)])


def incident_named(workspace: Workspace, incident_id: str) -> Incident:
    """An id that `replay` gave may lie in history that has yet to be searched."""
    with suppress(NotFoundError), workspace.database.read() as reader:
        return read_incident(reader, incident_id)
    if day := day_in_id(incident_id):
        review(workspace, Period(day, day))
    with workspace.database.read() as reader:
        return read_incident(reader, incident_id)


def show(workspace: Workspace, options: IncidentOptions) -> Report:
    incident = incident_named(workspace, options.id)
    with workspace.database.read() as reader:
        names = {"acknowledged": incident.acknowledged_by, "resolved": incident.accepted_by}
        by = pl.col("change").replace_strict(names, default=None, return_dtype=pl.String)
        history = read_events(reader, incident.id).with_columns(by=by)
        deliveries = read_deliveries(reader, incident.id)
    stops = pl.DataFrame([stop.model_dump() for stop in incident.stops], _STOP_COLUMNS)
    tables = {
        "Stops": stops.with_columns(pl.col("observed", "expected").round().cast(pl.Int64)),
        "Service alerts": pl.DataFrame([one.model_dump() for one in incident.causes]),
        "History": history,
        "Deliveries": deliveries.drop("message", "finished_at"),
    }
    return Report(
        stops,
        document={**incident.model_dump(), "history": history, "deliveries": deliveries},
        blocks=[
            _headline(incident),
            *(Block(title, table=table) for title, table in tables.items() if table.height),
        ],
    )


def acknowledge(workspace: Workspace, options: ActionOptions) -> Report:
    return _report_one(lifecycle.acknowledge(workspace, options.id, options.user))


def accept(workspace: Workspace, options: ActionOptions) -> Report:
    return _report_one(lifecycle.accept(workspace, options.id, options.user))


def mark(workspace: Workspace, options: MarkOptions) -> Report:
    given = Mark(verdict=options.verdict, note=options.note, user=options.user)
    return _report_one(lifecycle.mark(workspace, incident_named(workspace, options.id).id, given))


def _report_one(incident: Incident) -> Report:
    return Report(_incident_rows([incident]), document=incident, blocks=[_headline(incident)])


def _headline(incident: Incident) -> Block:
    sentences = [incident.summary, *filter(None, [incident.resolution]), *incident.signatures]
    if incident.found_afterwards:
        sentences.append("It was found afterwards in loaded history, and nobody was told.")
    return Block(f"{incident.id}: {incident.severity}, {_state(incident)}", sentences)


def _state(incident: Incident) -> str:
    if incident.resolved_at:
        return "accepted" if incident.accepted else "resolved"
    return "acknowledged" if incident.acknowledged_at else "open"


def _incident_rows(incidents: Sequence[Incident]) -> pl.DataFrame:
    rows = [
        {
            **incident.model_dump(include=set(_INCIDENT_COLUMNS) - {"stops"}),
            "state": _state(incident),
            "stops": "|".join(stop.stop for stop in incident.stops),
        }
        for incident in incidents
    ]
    return pl.DataFrame(rows, _INCIDENT_COLUMNS)
