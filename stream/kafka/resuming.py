"""Where to go on reading, when the log may have changed since the offsets were stored."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from tapshift.store.database import Transaction
from tapshift.store.offsets import (
    Checkpoint,
    Gap,
    GapCause,
    forget_checkpoints,
    read_checkpoints,
    write_checkpoints,
    write_gap,
)
from tapshift.store.rejects import drop_rejects, drop_rejects_from
from tapshift.stream.kafka.consumer import Extent, Partition, source_name

log = logging.getLogger(__name__)


def resume_topic(
    transaction: Transaction,
    extents: Mapping[Partition, Extent],
    now: datetime,
    *,
    skip_backlog: bool,
    forks: Mapping[Partition, int] = {},
    mirrored: Mapping[Partition, Checkpoint] = {},
) -> dict[Partition, Checkpoint]:
    """Bring one topic's checkpoints within its logs, and record each gap that this leaves.

    `forks` and `mirrored` are what `landmarks` and `mirrors` have found in the logs.
    """
    topic = next(iter(extents)).topic
    stored = {Partition(topic, m.partition): m for m in read_checkpoints(transaction, [topic])}
    recreated = any(is_another_log(mark, extents.get(key)) for key, mark in stored.items())
    if recreated:
        forget_checkpoints(transaction, topic)
        drop_rejects(transaction, source_name(topic))  # Their positions now hold other messages.
    checkpoints, is_mirror = {}, any(point.mirror != "possible" for point in mirrored.values())
    for partition, extent in extents.items():
        start = extent.end if skip_backlog and not stored else extent.first
        fresh = Checkpoint(*partition, extent.topic_id, start, extent.end, now)
        old = stored.get(partition)
        found = mirrored.get(partition)
        if old and recreated and not (is_mirror and (found or not old.next_offset)):
            record_gap(transaction, "recreated", old, fresh, missed=old.lag + extent.first)
        if found:
            fresh = _following(fresh, found)
        elif old and not recreated:
            fresh = replace(
                old, topic_id=extent.topic_id, end_offset=extent.end, checked_at=now, mirror=None
            )
            fresh = _within(transaction, fresh, extent, forks.get(partition))
        checkpoints[partition] = fresh
    write_checkpoints(transaction, list(checkpoints.values()))
    return checkpoints


def _following(fresh: Checkpoint, original: Checkpoint) -> Checkpoint:
    if not original.mirror:
        partition = Partition(fresh.topic, fresh.partition)
        log.info("%s mirrors what was read, and is read from %d", partition, original.next_offset)
    return replace(
        fresh,
        next_offset=original.next_offset,
        landmarks=original.landmarks,
        latest_timestamp=original.latest_timestamp,
        mirror=original.mirror,
    )


def _within(
    transaction: Transaction, old: Checkpoint, extent: Extent, fork: int | None
) -> Checkpoint:
    wanted = old.next_offset if fork is None else fork
    new = replace(old, next_offset=min(max(wanted, extent.first), extent.end))
    if new.next_offset > old.next_offset:
        record_gap(transaction, "expired", old, new, missed=new.next_offset - old.next_offset)
    elif new.next_offset < old.next_offset and old.last_epoch is None:
        # With an epoch, only the messages will tell a lost tail from a leader that is behind.
        record_truncation(transaction, old, new)
    return new


def record_truncation(transaction: Transaction, old: Checkpoint, new: Checkpoint) -> None:
    record_gap(transaction, "truncated", old, new, missed=0)
    drop_rejects_from(transaction, source_name(old.topic), old.partition, new.next_offset)


def is_another_log(checkpoint: Checkpoint, extent: Extent | None) -> bool:
    """Whether the topic was recreated. Without topic ids, only a shorter log can show that."""
    if extent is None:
        return checkpoint.topic_id is None  # With ids, the partitions that remain will tell.
    if checkpoint.topic_id and extent.topic_id:
        return checkpoint.topic_id != extent.topic_id
    return checkpoint.next_offset > extent.end


def record_gap(
    transaction: Transaction, cause: GapCause, old: Checkpoint, new: Checkpoint, missed: int
) -> None:
    place = (old.topic, old.partition)
    write_gap(
        transaction, Gap(*place, new.checked_at, cause, old.next_offset, new.next_offset, missed)
    )
    log.warning(
        "%s: %s; the stored offset is %d, reading resumes at %d, and %d offsets are known missed",
        Partition(*place),
        "its oldest messages expired" if cause == "expired" else f"the log was {cause}",
        old.next_offset,
        new.next_offset,
        missed,
    )
