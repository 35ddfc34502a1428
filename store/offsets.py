"""How far each Kafka partition has been counted, and what was lost before it could be."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Literal

import polars as pl

from tapshift.calendar import INSTANT
from tapshift.store.database import Reader, Transaction

GapCause = Literal["expired", "recreated", "truncated", "compacted"]

_CHECKPOINT_COLUMNS = pl.Schema(
    {
        "topic": pl.String(),
        "partition": pl.Int32(),
        "topic_id": pl.String(),
        "next_offset": pl.Int64(),
        "end_offset": pl.Int64(),
        "checked_at": INSTANT,
        "caught_up_at": INSTANT,
        "last_offset": pl.Int64(),
        "last_epoch": pl.Int32(),
        "landmarks": pl.List(pl.List(pl.Int64())),
        "latest_timestamp": pl.Int64(),
        "mirror": pl.String(),
    }
)


@dataclass(frozen=True)
class Checkpoint:
    """A row of `kafka_offsets`."""

    topic: str
    partition: int
    topic_id: str | None
    next_offset: int
    end_offset: int
    checked_at: datetime
    caught_up_at: datetime | None = None
    last_offset: int | None = None
    last_epoch: int | None = None
    landmarks: list[list[int]] | None = None
    latest_timestamp: int | None = None
    mirror: Literal["known", "possible"] | None = None

    @property
    def lag(self) -> int:
        return max(self.end_offset - self.next_offset, 0)


@dataclass(frozen=True)
class Gap:
    """A row of `kafka_gaps`."""

    topic: str
    partition: int
    time: datetime
    cause: GapCause
    stored_offset: int
    resumed_at: int
    missed: int


def read_checkpoints(reader: Reader, topics: Sequence[str] | None = None) -> list[Checkpoint]:
    """The partitions of these topics, or of every topic ever read."""
    rows = reader.frame("FROM kafka_offsets ORDER BY topic, partition").iter_rows(named=True)
    return [Checkpoint(**row) for row in rows if topics is None or row["topic"] in topics]


def caught_up_at(reader: Reader, topics: Sequence[str]) -> datetime | None:
    """The latest time by which all that these topics held has been counted, if there is one.

    It moves on while partitions are idle, and stands still in a backlog or an outage.
    """
    times = [checkpoint.caught_up_at for checkpoint in read_checkpoints(reader, topics)]
    return min(filter(None, times)) if times and all(times) else None


def write_checkpoints(transaction: Transaction, checkpoints: Sequence[Checkpoint]) -> None:
    rows = pl.DataFrame(list(map(vars, checkpoints)), _CHECKPOINT_COLUMNS)
    transaction.run("INSERT OR REPLACE INTO kafka_offsets BY NAME FROM points", points=rows)


def forget_checkpoints(transaction: Transaction, topic: str) -> None:
    transaction.run("DELETE FROM kafka_offsets WHERE topic = ?", [topic])


def read_gaps(reader: Reader) -> list[Gap]:
    rows = reader.frame("FROM kafka_gaps ORDER BY time, topic, partition").iter_rows(named=True)
    return [Gap(**row) for row in rows]


def write_gap(transaction: Transaction, gap: Gap) -> None:
    transaction.run("INSERT INTO kafka_gaps VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(gap))
