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
    topic = next(iter(extents)).topic
    own = [point for point in stored if point.topic == topic]
    others = [replace(point, mirror=None) for point in stored if point.topic not in settings.topic]
    if any(is_another_log(p, extents.get(Partition(topic, p.partition))) for p in own):
        formers = [replace(point, mirror=None) for point in own]
    elif own:
        formers = [point for point in own if point.mirror]
        if not formers:
            return _read_meanwhile(settings, extents, own, others)
    else:
        formers = others
    originals = _by_topic(formers, extents)
    if not originals:
        return {}
    with closing(connect(settings)) as consumer:
        for points in originals.values():
            found = list(_landmarks_in(consumer, points, extents))
            if found or any(point.mirror == "known" for point in points.values()):
                later = _first_later(consumer, points)
                return {
                    key: _resumed(point, found, key, later.get(key), extents[key])
                    for key, point in points.items()
                }
        # Only the name is left to go by. MirrorMaker puts its cluster's before the topic's.
        points = originals[max(originals, key=lambda name: topic.endswith(f".{name}"))]
        if _first_later(consumer, points):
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


def _by_topic(
    formers: Sequence[Checkpoint], extents: Mapping[Partition, Extent]
) -> dict[str, dict[Partition, Checkpoint]]:
    """What was counted of each former topic, the last read first, under this one's partitions."""
    topic = next(iter(extents)).topic
    originals: dict[str, dict[Partition, Checkpoint]] = {}
    for point in sorted(formers, key=lambda point: point.checked_at, reverse=True):
        if point.landmarks and (key := Partition(topic, point.partition)) in extents:
            originals.setdefault(point.topic, {})[key] = point
    return originals


def _read_meanwhile(
    settings: KafkaSettings,
    extents: Mapping[Partition, Extent],
    own: Sequence[Checkpoint],
    others: Sequence[Checkpoint],
) -> dict[Partition, Checkpoint]:
    """Back at an original, where to read on past what was counted in its mirror."""
    left_at = max(point.checked_at for point in own)
    mirrors = _by_topic([point for point in others if point.checked_at > left_at], extents)
    if not mirrors:
        return {}
    offsets = {point.partition: point.next_offset for point in own}
    ahead: dict[Partition, Checkpoint] = {}
    with closing(connect(settings)) as consumer:
        for points in mirrors.values():
            for key, offset, _ in _landmarks_in(consumer, points, extents):
                if offset >= offsets.get(key.number, 0):
                    offsets[key.number] = offset + 1
                    ahead[key] = replace(points[key], next_offset=offset + 1)
    return ahead


def _first_later(consumer: Consumer, points: Checkpoints) -> dict[Partition, int]:
    """The first message that is later than all those counted, where there is one."""
    return consumer.offsets_at({key: (p.latest_timestamp or 0) + 1 for key, p in points.items()})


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
    consumer: Consumer, points: Checkpoints, extents: Mapping[Partition, Extent]
) -> Iterator[tuple[Partition, int, list[int]]]:
    """Each message that is a landmark, with its partition and offset."""
    marks = {key: point.landmarks or [] for key, point in points.items()}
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
