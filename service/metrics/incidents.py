"""Incidents, and the messages about them."""

from collections.abc import Iterator
from itertools import product
from typing import get_args

from prometheus_client.core import Metric

from tapshift.incidents import IncidentKind, Severity, Verdict
from tapshift.service.metrics.families import counter, gauge
from tapshift.service.workspace import Workspace
from tapshift.store.outbox import Outcome
from tapshift.store.readings import Readings

_GAUGES = {
    "open": ("incidents_open", "Incidents that have not ended."),
    "unacknowledged": ("incidents_unacknowledged", "Open incidents that nobody has acknowledged."),
    "riders": ("incident_affected_riders", "Riders affected by the open incidents."),
}


def incident_metrics(readings: Readings) -> Iterator[Metric]:
    kinds, rows = get_args(IncidentKind), readings.incidents
    opened = {kind: sum(row["opened"] for row in rows if row["kind"] == kind) for kind in kinds}
    yield counter("incidents_opened_total", "Incidents opened.", opened, "kind")
    zeros = dict.fromkeys(product(kinds, get_args(Severity)), 0)
    for column, (name, meaning) in _GAUGES.items():
        series = zeros | {(row["kind"], row["severity"]): row[column] for row in rows}
        yield gauge(name, meaning, series, "kind", "severity")
    marked = {row["verdict"]: row["share"] for row in readings.marks}
    shares = {verdict: marked.get(verdict, 0) for verdict in get_args(Verdict)}
    meaning = "The share of the latest 90 days' incidents that users have marked."
    yield gauge("incidents_marked_ratio", meaning, shares, "verdict")


def delivery_metrics(readings: Readings, workspace: Workspace) -> Iterator[Metric]:
    targets = [destination.name for destination in workspace.settings.destinations()]
    totals = {(row["target"], row["outcome"]): row["total"] for row in readings.deliveries}
    waiting = {row["target"]: row["messages"] for row in readings.backlog}
    now = workspace.clock.now().timestamp()
    ages = {row["target"]: now - row["oldest"] for row in readings.backlog}
    yield gauge("delivery_targets", "Delivery targets in the settings.", len(targets))
    yield counter(
        "deliveries_total",
        "Messages delivered, attempts that failed, and messages dropped for good.",
        {key: totals.get(key, 0) for key in product(targets, get_args(Outcome))},
        "target",
        "outcome",
    )
    yield gauge(
        "outbox_messages",
        "Messages waiting for a target.",
        {target: waiting.get(target, 0) for target in targets},
        "target",
    )
    yield gauge(
        "outbox_oldest_age_seconds",
        "How long the oldest waiting message has waited.",
        {target: ages.get(target, 0) for target in targets},
        "target",
    )
