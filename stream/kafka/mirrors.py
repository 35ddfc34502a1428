"""Reading on in a mirror of a topic that was counted.

A mirror has offsets and epochs of its own, but keeps each message's partition and timestamp. It may
still be copying what was counted, so each partition is looked at again until it is past that.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import polars as pl

from tapshift.settings.kafka import KafkaSettings
from tapshift.store.offsets import Checkpoint
from tapshift.stream.kafka.consumer import BrokerError, Consumer, Extent, Partition, connect
from tapshift.stream.kafka.landmarks import (
    DISORDER_MILLISECONDS,
    Checkpoints,
    checksum,
    is_in,
    read_between,
)
from tapshift.stream.kafka.resuming import is_another_log

# Longer would hold up a topic of old taps; shorter would take a mirror's pause for its end.
_STILL_SECONDS = 5


def find_mirrored(
    settings: KafkaSettings, extents: Mapping[Partition, Extent], stored: Sequence[Checkpoint]
) -> dict[Partition, Checkpoint]:
    """If a topic holds messages that were counted in another log, or yet may, where to read on."""
    points = _originals(settings, extents, stored)
    if not points:
        return {}
    topic, marks = next(iter(extents)).topic, {k: p.landmarks or [] for k, p in points.items()}
    with closing(connect(settings)) as consumer:
        later = consumer.offsets_at({k: (p.latest_timestamp or 0) + 1 for k, p in points.items()})
        found = list(_landmarks_in(consumer, marks, extents))
        if found or any(point.mirror == "known" for point in points.values()):
            return {
                key: _resumed(point, found, key, later.get(key), extents[key])
                for key, point in points.items()
            }
        if later:
            return {}
        if all(extents[key].first == extents[key].end for key in points):
            return {
                key: replace(point, next_offset=extents[key].end, mirror="possible")
                for key, point in points.items()
            }
        time.sleep(_STILL_SECONDS)
        if consumer.survey([topic]) != extents:
            raise BrokerError(
                f"{topic} is filling with messages that are older than those counted, as a mirror "
                "would, and is read once it has caught up or stopped"
            )
    return {}


def may_be_copies(messages: pl.DataFrame, checkpoints: Checkpoints) -> bool:
    """Whether a mirror has copied more since `find_mirrored` looked."""
    return any(
        (messages.filter(is_in(key))["timestamp"].head(1) <= point.latest_timestamp).any()
        for key, point in checkpoints.items()
        if point.mirror
    )


def _originals(
    settings: KafkaSettings, extents: Mapping[Partition, Extent], stored: Sequence[Checkpoint]
) -> dict[Partition, Checkpoint]:
    """What was counted of the logs that this topic's may mirror."""
    topic = next(iter(extents)).topic
    formers = [point for point in stored if point.topic == topic]
    if not formers:  # MirrorMaker puts its cluster's name before the topic's.
        formers = [replace(p, mirror=None) for p in stored if p.topic not in settings.topic]
    elif any(is_another_log(p, extents.get(Partition(topic, p.partition))) for p in formers):
        formers = [replace(point, mirror=None) for point in formers]
    else:
        formers = [point for point in formers if point.mirror]
    return {
        key: point
        for point in sorted(formers, key=lambda point: point.checked_at)
        if point.landmarks and (key := Partition(topic, point.partition)) in extents
    }


def _resumed(
    point: Checkpoint,
    found: Sequence[tuple[Partition, int, list[int]]],
    key: Partition,
    later: int | None,
    extent: Extent,
) -> Checkpoint:
    # Several messages may be alike to the millisecond. A mirror that lags has none of them.
    lasts = [
        offset for at, offset, mark in found if at == key and [mark] == (point.landmarks or [])[-1:]
    ]
    last = point.last_offset if point.last_offset in lasts else max(lasts, default=None)
    offset = later if last is None else last + 1
    if offset is None:
        return replace(point, next_offset=extent.end, mirror="known")
    return replace(point, next_offset=offset, mirror=None)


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
        {key: max(own) + DISORDER_MILLISECONDS for key, own in times.items()}
    )
    ends = {key: ends.get(key, extents[key].end) for key in starts}
    for messages in read_between(consumer, starts, ends):
        for key in starts:
            timely = messages.filter(is_in(key), pl.col("timestamp").is_in(times[key]))
            for offset, stamp, payload in timely.select("offset", "timestamp", "payload").rows():
                if (mark := [stamp, checksum(payload)]) in marks[key]:
                    yield key, offset, mark
