"""Knowing the messages that were counted, where offsets alone would mislead.

After a failover a log may be shorter, for now or for good, and may have grown again. Each new
leader writes with a higher epoch (KIP-320), so a message has been counted exactly if it is no
later than the last counted one in both offset and epoch.

A mirror has offsets and epochs of its own, but keeps each message's partition and timestamp.
"""

import time
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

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
_DISORDER_MILLISECONDS = 600_000
_POLL_SECONDS = 0.1
_PARTITION = ("topic", "partition")

Checkpoints = Mapping[Partition, Checkpoint]


def with_landmarks(checkpoints: Checkpoints, messages: pl.DataFrame) -> dict[Partition, Checkpoint]:
    """The checkpoints, once these messages are counted."""
    moved = dict(checkpoints)
    for last in messages.unique(_PARTITION, keep="last").iter_rows(named=True):
        key = Partition(last["topic"], last["partition"])
        marks = list(moved[key].landmarks or ())
        if len(marks) > 1 and marks[-1][0] - marks[-2][0] < _MILLISECONDS_APART:
            marks.pop()
        marks += [[last["timestamp"], _checksum(last["payload"])]] if last["timestamp"] > 0 else []
        epoch = last["epoch"] if last["epoch"] is not None and last["epoch"] >= 0 else None
        moved[key] = replace(
            moved[key], last_offset=last["offset"], last_epoch=epoch, landmarks=marks[-_LANDMARKS:]
        )
    return moved


def without_counted(messages: pl.DataFrame, checkpoints: Checkpoints) -> pl.DataFrame:
    for key, point in _rewound(checkpoints):
        counted = (pl.col("offset") <= point.last_offset) & (pl.col("epoch") <= point.last_epoch)
        messages = messages.filter(~(_is_in(key) & counted).fill_null(False))
    return messages


def first_rewritten(messages: pl.DataFrame, checkpoints: Checkpoints) -> dict[Partition, int]:
    """Where new messages have taken the offsets of counted ones."""
    found: dict[Partition, int] = {}
    for key, point in _rewound(checkpoints):
        own = messages.filter(_is_in(key), pl.col("offset") <= point.last_offset)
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


def find_mirrored(
    settings: KafkaSettings, extents: Mapping[Partition, Extent], stored: Sequence[Checkpoint]
) -> dict[Partition, Checkpoint]:
    """If a topic that is new here holds messages that were counted, where the others begin."""
    topic = next(iter(extents)).topic
    own = [point for point in stored if point.topic == topic]
    if own and not any(is_another_log(p, extents.get(Partition(topic, p.partition))) for p in own):
        return {}
    # MirrorMaker puts its cluster's name before the topic's.
    formers = own or [point for point in stored if point.topic not in settings.topic]
    points = {
        key: point
        for point in sorted(formers, key=lambda point: point.checked_at)
        if point.landmarks and (key := Partition(topic, point.partition)) in extents
    }
    if not points:
        return {}
    with closing(connect(settings)) as consumer:
        marks = {key: point.landmarks or [] for key, point in points.items()}
        later = consumer.offsets_at({key: own[-1][0] + 1 for key, own in marks.items()})
        found = list(_landmarks_in(consumer, marks, extents))
    if not found:
        return {}
    resumed = {}
    for key, point in points.items():
        lasts = [offset for at, offset, mark in found if at == key and mark == marks[key][-1]]
        # Several messages may be alike to the millisecond. A mirror that lags has none of them.
        last = point.last_offset if point.last_offset in lasts else max(lasts, default=None)
        offset = later.get(key, extents[key].end) if last is None else last + 1
        resumed[key] = replace(point, next_offset=offset)
    return resumed


def _landmarks_in(
    consumer: Consumer,
    marks: Mapping[Partition, list[list[int]]],
    extents: Mapping[Partition, Extent],
) -> Iterator[tuple[Partition, int, list[int]]]:
    """Each message that is a landmark, with its partition and offset."""
    times = {key: [mark[0] for mark in own] for key, own in marks.items()}
    starts = consumer.offsets_at({key: min(own) for key, own in times.items()})
    # Producers' clocks differ, so the search goes on some way past the last landmark's time.
    ends = consumer.offsets_at(
        {key: max(own) + _DISORDER_MILLISECONDS for key, own in times.items()}
    )
    ends = {key: ends.get(key, extents[key].end) for key in starts}
    for messages in _read(consumer, starts, ends):
        for key in starts:
            timely = messages.filter(_is_in(key), pl.col("timestamp").is_in(times[key]))
            for offset, stamp, payload in timely.select("offset", "timestamp", "payload").rows():
                if (mark := [stamp, _checksum(payload)]) in marks[key]:
                    yield key, offset, mark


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
        messages = next(_read(consumer, waiting, {key: extents[key].end for key in waiting}), None)
        if messages is None:
            break
        for *key, epoch in messages.unique(_PARTITION, keep="first")[[*_PARTITION, "epoch"]].rows():
            epochs[Partition(*key)] = epoch or 0
    return epochs


def _read(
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


def _is_in(key: Partition) -> pl.Expr:
    return (pl.col("topic") == key.topic) & (pl.col("partition") == key.number)


def _checksum(payload: bytes | None) -> int:
    """Short, so that a card's number in the message cannot be found by trying them all."""
    return zlib.crc32(payload or b"") & 0xFFFFFF
