"""Who hears of an incident: everybody about the present, nobody about the past.

A job that catches up records the past just as it records the present, so the age of the evidence
is all that tells them apart.

- *Current* evidence is from the last interval. The opening is sent at once.
- *Lagging* evidence may come from a feed that is always late, or from a backlog that is about to
  show the incident's end. The opening is held a moment, and decided afresh if more is recorded.
- *Stale* evidence tells nobody. If the incident lasts into the present, it is opened then.
"""

from datetime import timedelta
from typing import Literal

from tapshift.calendar import DAY_MINUTES
from tapshift.incidents import Change, Incident, rank
from tapshift.service.workspace import Workspace
from tapshift.store import outbox
from tapshift.store.database import Transaction

Age = Literal["current", "lagging", "stale"]

HOLD = timedelta(minutes=1)
_LONGEST_LAG = timedelta(hours=2)  # On top of two of the data's intervals.


def announce(
    workspace: Workspace, transaction: Transaction, incident: Incident, change: Change | None
) -> None:
    """Queue the messages that an incident's newest state calls for."""
    destinations = workspace.settings.destinations() if workspace.serving else []
    if workspace.replaying or (not destinations and change not in {"acknowledged", "resolved"}):
        return
    now = workspace.clock.now()
    outbox.withdraw_held(transaction, incident.id)
    # Taken from the outbox, not the settings, which a command may lack while the service is down.
    told = outbox.targets_told(transaction, incident.id)
    untold = [
        destination.name
        for destination in destinations
        if destination.name not in told
        and rank(incident.severity) >= rank(destination.least_severity)
    ]
    if change and (change != "updated" or _age(workspace, incident) != "stale"):
        outbox.enqueue(transaction, told, incident, change, now)
    if untold and not incident.resolved_at and (age := _age(workspace, incident)) != "stale":
        held_until = now + HOLD if age == "lagging" else None
        outbox.enqueue(transaction, untold, incident, "opened", now, held_until)


def _age(workspace: Workspace, incident: Incident) -> Age:
    age = workspace.clock.now() - incident.updated_at
    interval = timedelta(minutes=_interval_minutes(workspace, incident))
    if age < interval:
        return "current"
    return "lagging" if age < 2 * interval + _LONGEST_LAG else "stale"


def _interval_minutes(workspace: Workspace, incident: Incident) -> int:
    """How often new evidence about an incident can come."""
    return DAY_MINUTES if incident.traits.lasting else workspace.history.days().minutes()
