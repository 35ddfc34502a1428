"""Incidents made to order, and a service's delivery driven step by step."""

from dataclasses import replace
from datetime import timedelta

from tapshift.incidents import AffectedStop, Incident
from tapshift.service.incidents.lifecycle import record
from tapshift.service.jobs.delivery import DeliveryJob
from tapshift.settings import Settings
from tapshift.store.outbox import read_deliveries

HOSTILE_NAMES = ["<img src=x onerror=alert(1)>", "=1+1", "a\"b'; --"]


def incident(at, names=("Rossio",), **fields):
    stops = [
        AffectedStop(
            stop=f"S{index}", name=name, direction="down", detected_at=at, observed=3, expected=400
        )
        for index, name in enumerate(names)
    ]
    usual = {
        "id": "drop-1",
        "kind": "drop",
        "severity": "minor",
        "since": at - timedelta(minutes=10),
        "opened_at": at,
        "updated_at": at,
        "summary": f"Entries fell at {', '.join(names)}.",
        "observed": 3,
        "expected": 400,
        "riders_affected": 397,
        "stops": stops,
    }
    return Incident(**usual | fields)


def later(earlier, at, **fields):
    return earlier.model_copy(update={"updated_at": at, **fields})


def ended(earlier, at):
    return later(earlier, at, resolved_at=at, resolution="Entries are back to normal.")


def store(workspace, *states):
    for state in states:
        with workspace.database.write() as transaction:
            record(workspace, transaction, state)


class Desk:
    """A serving workspace with these delivery settings."""

    def __init__(self, workspace, **settings):
        self.workspace = replace(workspace, settings=Settings(**settings), serving=True)
        self.restart()

    @property
    def now(self):
        return self.workspace.clock.now()

    def restart(self):
        self.job = DeliveryJob(self.workspace)

    def record(self, *states):
        store(self.workspace, *states)

    def deliver(self, **time_passed):
        self.workspace.clock.time += timedelta(**time_passed)
        worked = self.job.run()
        self.job.wait()
        return worked

    def deliveries(self, incident_id="drop-1"):
        with self.workspace.database.read() as reader:
            return read_deliveries(reader, incident_id)
