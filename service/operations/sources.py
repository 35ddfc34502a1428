"""What the sources have sent, what was rejected, and a second try for Kafka's rejects."""

from datetime import datetime
from typing import Any

import polars as pl
from pydantic import Field

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, INSTANT
from tapshift.errors import InputError
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.offsets import Checkpoint, read_checkpoints, read_gaps
from tapshift.store.rejects import read_rejects
from tapshift.store.tallies import SUMS, last_arrivals, read_tallies, sums_of
from tapshift.stream.kafka.consumer import source_name
from tapshift.tally import Tally

_SOURCE_COLUMNS = {
    "source": pl.String(),
    **dict.fromkeys((*SUMS, "lag"), pl.Int64()),
    "newest": INSTANT,
    "last_arrival": INSTANT,
    "freshness_seconds": pl.Int64(),
}
_PARTITION_FIELDS = (
    "topic", "partition", "topic_id", "next_offset", "end_offset", "checked_at", "caught_up_at",
    "lag",
)  # fmt: skip
_GAPS_SHOWN = 10
_AGE_UNITS = (("days", 86_400), ("h", 3600), ("min", 60))


class StatusOptions(Section):
    pass


class RejectsOptions(Section):
    source: str | None = None
    """Only this source: `file`, `http` or `kafka:TOPIC`."""

    reason: str | None = None
    """Only this reason, as `status` spells it."""

    limit: int = Field(1000, ge=1, le=1_000_000)
    """The most to list, newest first."""


class RetryOptions(Section):
    reason: str | None = None
    """Only those rejected for this reason, as `status` spells it."""


def status(workspace: Workspace, options: StatusOptions) -> Report:
    with workspace.database.read() as reader:
        tallies, arrivals = read_tallies(reader), last_arrivals(reader)
        checkpoints, gaps = read_checkpoints(reader), read_gaps(reader)
    now = workspace.clock.now()
    names = sorted(tallies.keys() | {source_name(checkpoint.topic) for checkpoint in checkpoints})
    sources = [
        _source(name, tallies.get(name, Tally()), checkpoints, arrivals.get(name), now)
        for name in names
    ]
    rows = pl.DataFrame(sources, _SOURCE_COLUMNS)
    reasons = pl.DataFrame(
        [(name, *pair) for name, tally in tallies.items() for pair in tally.reasons.items()],
        {"source": pl.String, "reason": pl.String, "records": pl.Int64},
        orient="row",
    )
    partitions = [
        {name: getattr(checkpoint, name) for name in _PARTITION_FIELDS}
        for checkpoint in checkpoints
    ]
    stored = _stored(workspace)
    blocks = [Block(sentences=[_describe(stored)], table=_for_people(rows, now))]
    if reasons.height:
        blocks.append(Block("Rejected", ["`tapshift rejects` lists where they are."], reasons))
    if partitions:
        shown = ("topic", "partition", "next_offset", "lag", "caught_up_at")
        blocks.append(Block("Kafka partitions", table=pl.DataFrame(partitions).select(shown)))
    if gaps:
        latest = pl.DataFrame(list(map(vars, gaps[-_GAPS_SHOWN:])))
        blocks.append(Block("Gaps in Kafka's logs", table=latest))
    document = {"stored": stored, "sources": sources, "partitions": partitions, "gaps": gaps}
    return Report(rows, document, blocks)


def rejects(workspace: Workspace, options: RejectsOptions) -> Report:
    with workspace.database.read() as reader:
        found = read_rejects(reader, options.source, options.reason, options.limit + 1)
    rows, notes = found.head(options.limit), []
    if found.is_empty():
        notes.append("There are no rejects to show.")
    elif found.height > options.limit:
        notes.append(f"These are the newest {options.limit:,}: raise `--limit` for more.")
    return Report(rows, blocks=[Block(table=_without_empty_columns(rows))], notes=notes)


def retry(workspace: Workspace, options: RetryOptions) -> Report:
    from tapshift.stream.kafka.retrying import retry_rejects

    if not workspace.settings.kafka:
        raise InputError(
            "no Kafka broker is set: run this while `serve` is up, or with its `--config` file"
        )
    rows = pl.DataFrame(
        [
            {"source": source_name(topic), **sums_of(tally), "gone": gone}
            for topic, tally, gone in retry_rejects(workspace.intake, options.reason)
        ],
        {"source": pl.String, **dict.fromkeys((*SUMS, "gone"), pl.Int64)},
    )
    notes = ["There are no rejected Kafka positions."] if rows.is_empty() else []
    if gone := rows["gone"].sum():
        notes.append(f"Kafka no longer holds {gone:,} of the rejected messages.")
    return Report(rows, notes=notes)


def _source(
    name: str, tally: Tally, checkpoints: list[Checkpoint], arrival: datetime | None, now: datetime
) -> dict[str, Any]:
    lags = [checkpoint.lag for checkpoint in checkpoints if source_name(checkpoint.topic) == name]
    return {
        "source": name,
        **sums_of(tally),
        "reasons": tally.reasons,
        "lag": sum(lags) if lags else None,
        "newest": tally.newest,
        "last_arrival": arrival,
        "freshness_seconds": _seconds_since(tally.newest, now) if tally.newest else None,
    }


def _stored(workspace: Workspace) -> dict[str, Any]:
    days = workspace.history.days().frame
    return {
        "timezone": workspace.history.calendar().timezone,
        "day_starts_at": workspace.history.calendar().day_starts_at,
        "days": days.height,
        "first_day": days["day"].min(),
        "last_day": days["day"].max(),
        "riders": days["riders"].sum(),
        "minutes": days["minutes"].min(),
    }


def _describe(stored: dict[str, Any]) -> str:
    if not stored["days"]:
        return "No counts are stored yet."
    named = {DAY_MINUTES: "by day", HOUR_MINUTES: "by hour"}
    interval = named.get(stored["minutes"], f"by {stored['minutes']} minutes")
    span = f"{stored['days']:,} service days, {stored['first_day']}..{stored['last_day']}"
    if stored["days"] == 1:
        span = f"the service day {stored['first_day']}"
    return f"{stored['riders']:,} entries and exits, {interval}, on {span} ({stored['timezone']})."


def _for_people(sources: pl.DataFrame, now: datetime) -> pl.DataFrame:
    ages = [
        pl.Series(name, [time and _age(time, now) for time in sources[name]], pl.String)
        for name in ("newest", "last_arrival")
    ]
    return _without_empty_columns(sources.drop("freshness_seconds").with_columns(ages))


def _seconds_since(time: datetime, now: datetime) -> int:
    return max(int((now - time).total_seconds()), 0)


def _age(time: datetime, now: datetime) -> str:
    seconds = _seconds_since(time, now)
    unit, size = next((pair for pair in _AGE_UNITS if seconds >= 2 * pair[1]), ("s", 1))
    return f"{seconds // size:,} {unit} ago"


def _without_empty_columns(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(column.name for column in rows if column.null_count() < rows.height)
