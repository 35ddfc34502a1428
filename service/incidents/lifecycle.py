"""The one way that an incident of any kind is opened, changed, accepted or resolved."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tapshift.errors import InputError
from tapshift.incidents import Change, Incident, Mark, moves_of, rank
from tapshift.service.incidents.announcing import announce
from tapshift.service.workspace import Workspace
from tapshift.store.database import Transaction
from tapshift.store.incidents import (
    find_incidents,
    read_incident,
    read_incidents,
    write_events,
    write_incidents,
)


@dataclass(frozen=True)
class Lifecycle:
    """What the jobs that raise incidents go through. They supply only evidence and words."""

    workspace: Workspace

    def record(self, incidents: Sequence[Incident], state: Callable[[Transaction], None]) -> None:
        """Store the incidents and the state behind them, together. A replay never starts again,
        and needs no state."""
        replaying = self.workspace.replaying
        if incidents or not replaying:
            with self.workspace.database.write() as transaction:
                record(self.workspace, transaction, *incidents)
                if not replaying:
                    state(transaction)

    def accepted(self, ids: Collection[str], moment: datetime) -> set[str]:
        """Those that are the new normal by then: by a user's word, or by having lasted."""
        days = self.workspace.settings.accept_after_days
        with self.workspace.database.read() as reader:
            incidents = list(find_incidents(reader, ids).values())
        lasting = [
            one.ended(moment, f"Accepted as the new normal after {days:g} days.", accepted=True)
            for one in incidents
            if not one.resolved_at and one.has_outlasted(timedelta(days=days), moment)
        ]
        if lasting:
            self.record(lasting, lambda _: None)
        return {one.id for one in [*incidents, *lasting] if one.accepted}


def record(workspace: Workspace, transaction: Transaction, *incidents: Incident) -> None:
    """Store incidents' newest states, in order, and queue their messages in the same transaction.

    `updated_at` is the time of the newest evidence. A resolved incident stays as it was resolved.
    """
    ids = {incident.id for incident in incidents}
    stored = find_incidents(transaction, ids)
    past = find_incidents(transaction, ids - stored.keys(), found_afterwards=True)
    changed: dict[str, Incident] = {}
    events = []
    for given in incidents:
        before = changed.get(given.id) or stored.get(given.id)
        if before and before.resolved_at:
            continue
        incident = _carried_over(given, before, past.get(given.id))
        if incident != before:
            changed[incident.id] = incident
        if change := _news(before, incident):
            events.append((incident, change))
        announce(workspace, transaction, incident, change)
    write_incidents(transaction, changed.values())
    write_events(transaction, events)


def acknowledge(workspace: Workspace, incident_id: str, user: str | None = None) -> Incident:
    """Note that somebody is looking into an open incident. Doing so again changes nothing."""
    with workspace.database.write() as transaction:
        incident = read_incident(transaction, incident_id)
        if incident.acknowledged_at is None:
            _require_open(incident)
            signed = {"acknowledged_at": workspace.clock.now(), "acknowledged_by": user}
            incident = incident.model_copy(update=signed)
            record(workspace, transaction, incident)
    return incident


def accept(workspace: Workspace, incident_id: str, user: str | None = None) -> Incident:
    """Resolve an incident as the new normal. The job that raised it learns the new level."""
    with workspace.database.write() as transaction:
        incident = read_incident(transaction, incident_id)
        if not incident.accepted:
            _require_open(incident)
            if incident.counts_are_wrong:
                raise InputError(
                    "a fault of the feed cannot become normal: acknowledge it, or plan a closure "
                    "with `tapshift plans add` if the service has stopped"
                )
            others = read_incidents(transaction, only_open=True)
            incident, *covered = (
                one.ended(
                    workspace.clock.now(), "Accepted as the new normal.", accepted=True
                ).model_copy(update={"accepted_by": user})
                for one in [incident, *filter(incident.covers, others)]
            )
            record(workspace, transaction, incident, *covered)
    return incident


def mark(workspace: Workspace, incident_id: str, mark: Mark) -> Incident:
    """Give a verdict on an incident, open or not. It changes what is learned, and tells nobody."""
    with workspace.database.write() as transaction:
        incident = read_incident(transaction, incident_id).model_copy(update={"mark": mark})
        write_incidents(transaction, [incident])
    return incident


def _carried_over(incident: Incident, before: Incident | None, past: Incident | None) -> Incident:
    """With what the job that raised it does not know: what people have said of it, and how grave
    they were told it was. A severity that went down and up again would page them twice."""
    if before and rank(before.severity) > rank(incident.severity):
        incident = incident.model_copy(update={"severity": before.severity})
    if (known := before or past) and known.mark:
        incident = incident.model_copy(update={"mark": known.mark})
    if before and before.acknowledged_at:
        kept = {
            "acknowledged_at": before.acknowledged_at,
            "acknowledged_by": before.acknowledged_by,
        }
        incident = incident.model_copy(update=kept)
    return incident


def _require_open(incident: Incident) -> None:
    if incident.resolved_at:
        raise InputError(f"the incident {incident.id} has already ended")


def _news(before: Incident | None, after: Incident) -> Change | None:
    """What is worth telling. Figures that merely grow are not."""
    if after.resolved_at:
        return "resolved"
    if before is None:
        return "opened"
    if after.acknowledged_at != before.acknowledged_at:
        return "acknowledged"
    if after.severity != before.severity or moves_of(after.stops) != moves_of(before.stops):
        return "updated"
    if moves_of(after.stops, still=True) - moves_of(before.stops, still=True):
        return "updated"
    if {cause.id for cause in after.causes} - {cause.id for cause in before.causes}:
        return "updated"
    return None
