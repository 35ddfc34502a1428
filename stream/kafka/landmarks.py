"""Knowing the messages that were counted, where offsets alone would mislead.

After a failover a log may be shorter, for now or for good, and may have grown again. Each new
leader writes with a higher epoch (KIP-320), so a message has been counted exactly if it is no
later than the last counted one in both offset and epoch.
"""

import time
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import polars as pl

from tapshift.settings.kafka import KafkaSettings
from tapshift.store.offsets import Checkpoint
from tapshift.stream.kafka.consumer import (
    TIMEOUT_SECONDS,
    BrokerError,
    Consumer,
    Extent,
    Partition,
    connect,
)
from tapshift.stream.kafka.resuming import is_another_log

# A mirror is known if it lags by no more than these landmarks span.
_LANDMARKS, _MILLISECONDS_APART = 30, 60_000
DISORDER_MILLISECONDS = 600_000  # How far producers' clocks may differ.
_POLL_SECONDS = 0.1
_PARTITION = ("topic", "partition")

Checkpoints = Mapping[Partition, Checkpoint]


def with_landmarks(
    checkpoints: Checkpoints, messages: pl.DataFrame, now: datetime
) -> dict[Partition, Checkpoint]:
    """The checkpoints, once these messages are counted."""
    moved, stamp = dict(checkpoints), pl.col("timestamp")
    believable = stamp <= int(now.timestamp() * 1000) + DISORDER_MILLISECONDS
    lasts = messages.group_by(_PARTITION).agg(
        pl.all().last(), latest=stamp.filter(believable).max()
    )
    for last in lasts.iter_rows(named=True):
        key = Partition(last["topic"], last["partition"])
        marks = list(moved[key].landmarks or ())
        if len(marks) > 1 and marks[-1][0] - marks[-2][0] < _MILLISECONDS_APART:
            marks.pop()
        marks += [[last["timestamp"], checksum(last["payload"])]] if last["timestamp"] > 0 else []
        epoch = last["epoch"] if last["epoch"] is not None and last["epoch"] >= 0 else None
        moved[key] = replace(
            moved[key],
            last_offset=last["offset"],
            last_epoch=epoch,
            landmarks=marks[-_LANDMARKS:],
            latest_timestamp=max(moved[key].latest_timestamp or 0, last["latest"] or 0),
            mirror=None,
        )
    return moved


def without_counted(messages: pl.DataFrame, checkpoints: Checkpoints) -> pl.DataFrame:
    for key, point in _rewound(checkpoints):
        counted = (pl.col("offset") <= point.last_offset) & (pl.col("epoch") <= point.last_epoch)
        messages = messages.filter(~(is_in(key) & counted).fill_null(False))
    return messages


def first_rewritten(messages: pl.DataFrame, checkpoints: Checkpoints) -> dict[Partition, int]:
    """Where new messages have taken the offsets of counted ones."""
    found: dict[Partition, int] = {}
    for key, point in _rewound(checkpoints):
        own = messages.filter(is_in(key), pl.col("offset") <= point.last_offset)
        found |= {key: own["offset"][0]} if own.height else {}
    return found


def find_forks(
    settings: KafkaSettings, extents: Mapping[Partition, Extent], stored: Sequence[Checkpoint]
) -> dict[Partition, int]:
    """For each log that no longer holds the last counted message, where its new messages begin."""
    known = {
        key: (point.last_offset, point.last_epoch)
        for point in stored
        if (key := Partition(point.topic, point.partition)) in extents
        and not is_another_log(point, extents[key])
        and point.last_offset is not None
        and point.last_epoch is not None
        and extents[key].first <= point.last_offset
    }
    if not known:
        return {}
    # On a connection of its own, so that nothing read here moves the session's positions.
    with closing(connect(settings)) as consumer:
        lasts = {key: offset for key, (offset, _) in known.items() if offset < extents[key].end}
        epochs = _epochs_from(consumer, lasts, extents)
        return {
            key: _bisect(consumer, key, extents, min(offset + 1, extents[key].end), epoch)
            for key, (offset, epoch) in known.items()
            if epochs.get(key, epoch + 1) > epoch
        }


def _bisect(
    consumer: Consumer, key: Partition, extents: Mapping[Partition, Extent], end: int, epoch: int
) -> int:
    """The first offset from which no message has that epoch or an older one."""

    def is_new(offset: int) -> bool:
        return _epochs_from(consumer, {key: offset}, extents).get(key, epoch + 1) > epoch

    first = extents[key].first
    if end == first or not is_new(end - 1):
        return end
    return first + bisect_left(range(first, end), True, key=is_new)


def _epochs_from(
    consumer: Consumer, offsets: Mapping[Partition, int], extents: Mapping[Partition, Extent]
) -> dict[Partition, int]:
    """The epoch of the first message at or after each offset, where there is one."""
    epochs: dict[Partition, int] = {}
    while waiting := {key: offset for key, offset in offsets.items() if key not in epochs}:
        messages = next(
            read_between(consumer, waiting, {key: extents[key].end for key in waiting}), None
        )
        if messages is None:
            break
        for *key, epoch in messages.unique(_PARTITION, keep="first")[[*_PARTITION, "epoch"]].rows():
            epochs[Partition(*key)] = epoch or 0
    return epochs


def read_between(
    consumer: Consumer, starts: Mapping[Partition, int], ends: Mapping[Partition, int]
) -> Iterator[pl.DataFrame]:
    """Messages, until each partition has reached its end."""
    reached = {key: start for key, start in starts.items() if start < ends[key]}
    if reached:
        consumer.assign(reached)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while behind := [key for key, offset in reached.items() if offset < ends[key]]:
        messages = consumer.poll(_POLL_SECONDS)
        if messages.height:
            yield messages
            deadline = time.monotonic() + TIMEOUT_SECONDS
        elif time.monotonic() > deadline:
            raise BrokerError(f"Kafka sent nothing from offset {reached[behind[0]]} of {behind[0]}")
        reached |= consumer.positions(behind)


def _rewound(checkpoints: Checkpoints) -> Iterator[tuple[Partition, Checkpoint]]:
    """Those that are being read again below the last counted message."""
    for key, point in checkpoints.items():
        if point.last_epoch is not None and point.next_offset <= (point.last_offset or 0):
            yield key, point


def is_in(key: Partition) -> pl.Expr:
    return (pl.col("topic") == key.topic) & (pl.col("partition") == key.number)


def checksum(payload: bytes | None) -> int:
    """Short, so that a card's number in the message cannot be found by trying them all."""
    return zlib.crc32(payload or b"") & 0xFFFFFF
