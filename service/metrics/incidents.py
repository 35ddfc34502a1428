"""Incidents, and the messages about them."""

from collections.abc import Iterator
from itertools import product
from typing import get_args

from prometheus_client.core import Metric

from tapshift.incidents import IncidentKind, Severity
from tapshift.service.metrics.families import counter, gauge
from tapshift.service.workspace import Workspace
from tapshift.store.database import Reader
from tapshift.store.incidents import count_opened, sum_open
from tapshift.store.outbox import Outcome, read_backlog, read_totals


def incident_metrics(reader: Reader) -> Iterator[Metric]:
    opened, sums = count_opened(reader), sum_open(reader)
    yield counter(
        "incidents_opened_total",
        "Incidents opened.",
        {kind: opened.get(kind, 0) for kind in get_args(IncidentKind)},
        "kind",
    )
    meanings = {
        "incidents_open": "Incidents that have not ended.",
        "incidents_unacknowledged": "Open incidents that nobody has acknowledged.",
        "incident_affected_riders": "Riders affected by the open incidents.",
    }
    classes = list(product(get_args(IncidentKind), get_args(Severity)))
    for column, (name, meaning) in enumerate(meanings.items()):
        series = {key: sums[key][column] if key in sums else 0 for key in classes}
        yield gauge(name, meaning, series, "kind", "severity")


def delivery_metrics(workspace: Workspace, reader: Reader) -> Iterator[Metric]:
    targets = [destination.name for destination in workspace.settings.destinations()]
    totals = read_totals(reader)
    backlog = dict.fromkeys(targets, (0, 0.0)) | read_backlog(reader, workspace.clock.now())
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
        {target: backlog[target][0] for target in targets},
        "target",
    )
    yield gauge(
        "outbox_oldest_age_seconds",
        "How long the oldest waiting message has waited.",
        {target: backlog[target][1] for target in targets},
        "target",
    )
