"""One connection's worth of reading, from the offsets in the database."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

import polars as pl

from tapshift.calendar import INSTANT
from tapshift.store.database import Transaction
from tapshift.store.offsets import Checkpoint, read_checkpoints, write_checkpoints
from tapshift.stream.ingest.decoding import ToJson, decode
from tapshift.stream.ingest.intake import Intake, Write
from tapshift.stream.kafka.consumer import (
    BrokerError,
    Consumer,
    Extent,
    Partition,
    gather,
    source_name,
)
from tapshift.stream.kafka.landmarks import (
    find_forks,
    first_rewritten,
    with_landmarks,
    without_counted,
)
from tapshift.stream.kafka.mirrors import find_mirrored, may_be_copies
from tapshift.stream.kafka.resuming import record_gap, record_truncation, resume_topic

_IDLE_SECONDS = 2  # How often idle partitions are confirmed to be caught up.
_STALL_SECONDS = 120
_ENDS_REMEMBERED = 1000
_LAG_OF_A_BACKLOG = 10_000


@dataclass
class Session:
    """After any error, drop the session: the consumer may have read past what was stored."""

    consumer: Consumer
    intake: Intake
    transcoder: ToJson | None = None
    compacted: set[str] = field(default_factory=set)  # Topics.
    _backlog_ends: dict[Partition, int] = field(default_factory=dict)  # As the session began.
    _checkpoints: dict[Partition, Checkpoint] = field(default_factory=dict)
    _confirmed: float = 0.0
    _progressed: float = field(default_factory=time.monotonic)
    # Where each log ended at recent times. Under steady traffic the newest end is always ahead.
    _ends: defaultdict[Partition, deque[tuple[datetime, int]]] = field(
        default_factory=lambda: defaultdict(partial(deque, maxlen=_ENDS_REMEMBERED))
    )

    @property
    def topics(self) -> set[str]:
        """Those that exist."""
        return {partition.topic for partition in self._checkpoints}

    def begin(self) -> None:
        now, extents = self._survey()
        settings = self.intake.settings
        with self.intake.database.read() as reader:
            stored = read_checkpoints(reader)
        for topic in {partition.topic for partition in extents}:
            own = {key: extent for key, extent in extents.items() if key.topic == topic}
            forks, mirrored = (
                find_forks(settings, own, stored),
                find_mirrored(settings, own, stored),
            )
            if self.consumer.is_compacted(topic):
                self.compacted.add(topic)
            with self.intake.database.write() as transaction:
                self._checkpoints |= resume_topic(
                    transaction,
                    own,
                    now,
                    skip_backlog=settings.kafka_start == "latest",
                    forks=forks,
                    mirrored=mirrored,
                )
        self._backlog_ends = {key: extent.end for key, extent in extents.items()}
        self.consumer.assign(self._offsets())

    def step(self) -> bool:
        """Count one batch. False means that the logs changed, and a new session must begin."""
        messages = gather(self.consumer, sum(point.lag for point in self._checkpoints.values()))
        if messages.is_empty() and time.monotonic() < self._confirmed + _IDLE_SECONDS:
            return True
        if may_be_copies(messages, self._checkpoints):
            return False
        positions = self._positions(messages)
        # 1. Survey after reading, which proves that the messages came from the logs we know.
        now, extents = self._survey()
        if not self._are_same_logs(extents, positions):
            return False
        moved = {key: self._advance(key, positions[key], extents[key].end, now) for key in extents}
        self._require_progress(moved)
        holes = self._holes(messages, positions)
        messages = without_counted(messages, self._checkpoints)
        rewritten = first_rewritten(messages, self._checkpoints)
        moved = with_landmarks(moved, messages, now)

        def save(topic: str, transaction: Transaction) -> None:
            own = {key: point for key, point in moved.items() if key.topic == topic}
            write_checkpoints(transaction, list(own.values()))
            for key, new in own.items():
                old = self._checkpoints[key]
                if holes.get(key):
                    record_gap(transaction, "compacted", old, new, holes[key])
                if key in rewritten:
                    reached = replace(old, next_offset=(old.last_offset or 0) + 1)
                    record_truncation(
                        transaction, reached, replace(new, next_offset=rewritten[key])
                    )

        # 2. Commit each topic's counts and offsets in one transaction.
        for topic in self.topics:
            self._count(topic, messages.filter(topic=topic), partial(save, topic), now)
        self._checkpoints, self._confirmed = moved, time.monotonic()
        # 3. Only then tell the broker. Its copy serves lag tools, and is never read back.
        if moved:
            self.consumer.publish(self._offsets())
        return True

    def _holes(
        self, messages: pl.DataFrame, positions: Mapping[Partition, int]
    ) -> dict[Partition, int]:
        """The offsets of a backlog that compaction has emptied. The newest are never compacted,
        and what is missing among those is only the markers of transactions."""
        holes = {}
        for key, old in self._checkpoints.items():
            if key.topic in self.compacted:
                behind = old.end_offset if old.lag > _LAG_OF_A_BACKLOG else self._backlog_ends[key]
                end = min(positions[key], behind)
                held = messages.filter(
                    pl.col("offset") < end, topic=key.topic, partition=key.number
                )
                holes[key] = max(end - old.next_offset - held.height, 0)
        return holes

    def _survey(self) -> tuple[datetime, dict[Partition, Extent]]:
        """The logs, and a time at which they were no longer than that."""
        return self.intake.clock.now(), self.consumer.survey(self.intake.settings.topic)

    def _offsets(self) -> dict[Partition, int]:
        return {partition: point.next_offset for partition, point in self._checkpoints.items()}

    def _positions(self, messages: pl.DataFrame) -> dict[Partition, int]:
        positions = self._offsets()
        last = messages.group_by("topic", "partition").agg(pl.col("offset").max())
        after = [(Partition(topic, number), offset + 1) for topic, number, offset in last.rows()]
        for partition, offset in (*after, *self.consumer.positions(positions).items()):
            positions[partition] = max(positions[partition], offset)
        return positions

    def _are_same_logs(
        self, extents: Mapping[Partition, Extent], positions: Mapping[Partition, int]
    ) -> bool:
        return extents.keys() == positions.keys() and all(
            extent.topic_id == self._checkpoints[key].topic_id and positions[key] <= extent.end
            for key, extent in extents.items()
        )

    def _advance(self, partition: Partition, position: int, end: int, now: datetime) -> Checkpoint:
        checkpoint, ends = self._checkpoints[partition], self._ends[partition]
        ends.append((now, end))
        reached = checkpoint.caught_up_at
        while ends and ends[0][1] <= position:
            reached, _ = ends.popleft()
        return replace(
            checkpoint, next_offset=position, end_offset=end, checked_at=now, caught_up_at=reached
        )

    def _require_progress(self, moved: Mapping[Partition, Checkpoint]) -> None:
        """A client can stall without an error. A new connection mends that, or tells why."""
        behind = [partition for partition, checkpoint in moved.items() if checkpoint.lag]
        offsets = {partition: checkpoint.next_offset for partition, checkpoint in moved.items()}
        if not behind or offsets != self._offsets():
            self._progressed = time.monotonic()
        elif time.monotonic() > self._progressed + _STALL_SECONDS:
            raise BrokerError(
                f"{behind[0]} has unread messages but sends none: a producer's transaction "
                "may have been left open"
            )

    def _count(self, topic: str, messages: pl.DataFrame, save: Write, now: datetime) -> None:
        if messages.is_empty():
            with self.intake.database.write() as transaction:
                save(transaction)
            return
        messages = messages.with_columns(arrival=self._arrival(topic, now))
        batch = decode(source_name(topic), messages, self.intake.settings, self.transcoder)
        self.intake.take(batch, save)

    def _arrival(self, topic: str, now: datetime) -> pl.Expr:
        """When a message reached the log, so that our own backlog is not taken for late taps.

        Producers may stamp any time, but it cannot have been there when we were last caught up.
        """
        times = [point.caught_up_at for point in self._checkpoints.values() if point.topic == topic]
        earliest = min(moment.timestamp() if moment else 0 for moment in times)
        bounds = int(min(earliest, now.timestamp()) * 1000), int(now.timestamp() * 1000)
        stamp = pl.col("timestamp")
        return pl.when(stamp > 0).then(stamp.clip(*bounds) * 1000).cast(INSTANT)
