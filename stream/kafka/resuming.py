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
from tapshift.store.rejects import drop_rejects
from tapshift.stream.kafka.consumer import Extent, Partition, source_name

log = logging.getLogger(__name__)


def resume_topic(
    transaction: Transaction,
    extents: Mapping[Partition, Extent],
    now: datetime,
    *,
    skip_backlog: bool,
) -> dict[Partition, Checkpoint]:
    """Bring one topic's checkpoints within its logs, and record each gap that this leaves."""
    topic = next(iter(extents)).topic
    stored = {Partition(topic, m.partition): m for m in read_checkpoints(transaction, [topic])}
    recreated = any(is_another_log(mark, extents.get(key)) for key, mark in stored.items())
    if recreated:
        forget_checkpoints(transaction, topic)
        drop_rejects(transaction, source_name(topic))  # Their positions now hold other messages.
    checkpoints = {}
    for partition, extent in extents.items():
        start = extent.end if skip_backlog and not stored else extent.first
        fresh = Checkpoint(*partition, extent.topic_id, start, extent.end, now)
        old = stored.get(partition)
        if old and recreated:
            _record_gap(transaction, "recreated", old, fresh, missed=old.lag + extent.first)
        elif old:
            offset = min(max(old.next_offset, extent.first), extent.end)
            fresh = replace(fresh, next_offset=offset, caught_up_at=old.caught_up_at)
            if offset > old.next_offset:
                _record_gap(transaction, "expired", old, fresh, missed=offset - old.next_offset)
            elif offset < old.next_offset:
                _record_gap(transaction, "truncated", old, fresh, missed=0)
        checkpoints[partition] = fresh
    write_checkpoints(transaction, list(checkpoints.values()))
    return checkpoints


def is_another_log(checkpoint: Checkpoint, extent: Extent | None) -> bool:
    """Whether the topic was recreated. Without topic ids, only a shorter log can show that."""
    if extent is None:
        return checkpoint.topic_id is None  # With ids, the partitions that remain will tell.
    if checkpoint.topic_id and extent.topic_id:
        return checkpoint.topic_id != extent.topic_id
    return checkpoint.next_offset > extent.end


def _record_gap(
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
