"""All that the metrics show, in one statement.

Each statement lets go of Python's interpreter lock several times, and beside a busy consumer it
takes milliseconds to get it back. A dozen small queries would make a scrape slow.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tapshift.store.database import Reader, unindexed

Rows = list[dict[str, Any]]

_QUERIES = {
    # Without the negative rows that a retry adds, since a counter must never fall.
    "intake": """
        SELECT source, outcome, sum(records) AS records, sum(unlocated) AS unlocated,
               epoch(max(arrived)) AS last_arrival, coalesce(epoch(max(newest)), 0) AS newest_tap
        FROM tallies WHERE records > 0 GROUP BY source, outcome""",
    "partitions": f"""
        SELECT greatest(end_offset - next_offset, 0) AS lag,
               coalesce(epoch(caught_up_at), 0) AS caught_up
        FROM {unindexed("kafka_offsets")} WHERE list_contains($topics::VARCHAR[], topic)""",
    "gaps": "SELECT missed FROM kafka_gaps",
    "incidents": """
        SELECT kind, severity, count(*) AS opened, count(*) FILTER (resolved_at IS NULL) AS open,
               count(*) FILTER (resolved_at IS NULL AND NOT acknowledged) AS unacknowledged,
               coalesce(sum(riders_affected) FILTER (resolved_at IS NULL), 0) AS riders
        FROM incidents GROUP BY kind, severity""",
    "marks": f"""
        SELECT document ->> '$.mark.verdict' AS verdict, count(*) / sum(count(*)) OVER () AS share
        FROM {unindexed("incidents")}
        WHERE opened_at > (SELECT max(opened_at) FROM incidents) - INTERVAL 90 DAY
        GROUP BY verdict""",
    "deliveries": "SELECT target, outcome, total FROM delivery_totals",
    "backlog": """
        SELECT target, count(*) AS messages, epoch(min(queued_at)) AS oldest
        FROM outbox WHERE state = 'pending' GROUP BY target""",
    "facts": f"""
        SELECT name, value FROM {unindexed("facts")}
        WHERE name IN ('demand', 'forecast_issue', 'forecast_accuracy', 'backup')""",
}
# Each row fills its own query's column. Gathering each query into a list would take twice as long.
_STATEMENT = " UNION ALL BY NAME ".join(
    f"SELECT found AS {name} FROM ({query}) AS found" for name, query in _QUERIES.items()
)


@dataclass(frozen=True)
class Readings:
    """The rows of each query above, with times in seconds since the epoch, and facts by name."""

    intake: Rows
    partitions: Rows
    gaps: Rows
    incidents: Rows
    marks: Rows
    deliveries: Rows
    backlog: Rows
    facts: dict[str, Any]


def take_readings(reader: Reader, topics: Sequence[str]) -> Readings:
    rows = reader.rows(_STATEMENT, {"topics": list(topics)})
    found = {name: [row[at] for row in rows if row[at]] for at, name in enumerate(_QUERIES)}
    facts = {fact["name"]: json.loads(fact["value"]) for fact in found.pop("facts")}
    return Readings(**found, facts=facts)
