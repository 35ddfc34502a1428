"""The one way that an incident of any kind is opened, changed or resolved."""

from tapshift.incidents import Change, Incident
from tapshift.service.workspace import Workspace
from tapshift.store.database import Transaction
from tapshift.store.incidents import find_incident, write_event, write_incident


def record(workspace: Workspace, transaction: Transaction, incident: Incident) -> None:
    """Store an incident's newest state. A resolved incident stays as it was resolved."""
    before = find_incident(transaction, incident.id)
    if before and before.resolved_at:
        return
    if before and before.acknowledged_at:
        incident = incident.model_copy(update={"acknowledged_at": before.acknowledged_at})
    write_incident(transaction, incident)
    if change := _news(before, incident):
        write_event(transaction, incident, change)


def _news(before: Incident | None, after: Incident) -> Change | None:
    """What is worth telling. Figures that merely grow are not."""
    if after.resolved_at:
        return "resolved"
    if before is None:
        return "opened"
    if after.acknowledged_at != before.acknowledged_at:
        return "acknowledged"
    if after.severity != before.severity or len(after.stops) != len(before.stops):
        return "updated"
    return None
