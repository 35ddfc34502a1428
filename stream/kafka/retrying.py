"""Reading rejected positions again, once the mapping or a limit has been mended."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import polars as pl

from tapshift.store.offsets import Checkpoint, read_checkpoints
from tapshift.store.rejects import read_rejects
from tapshift.stream.ingest.decoding import decode
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.kafka.consumer import (
    TIMEOUT_SECONDS,
    BrokerError,
    Consumer,
    Extent,
    Partition,
    connect,
    gather,
    source_name,
)
from tapshift.stream.kafka.resuming import is_another_log
from tapshift.stream.schemas.wire import transcoder_for
from tapshift.tally import Tally


def retry_rejects(intake: Intake, reason: str | None = None) -> Iterator[tuple[str, Tally, int]]:
    """For each topic with rejects: its name, the new sums, and how many Kafka no longer holds."""
    settings = intake.settings
    with intake.database.read() as reader:
        checkpoints = read_checkpoints(reader, settings.topic or None)
        topics = sorted({checkpoint.topic for checkpoint in checkpoints})
        rejects = {topic: read_rejects(reader, source_name(topic), reason) for topic in topics}
    if not (topics := [topic for topic in topics if rejects[topic].height]):
        return
    transcoder = transcoder_for(settings)
    with closing(connect(settings)) as consumer:
        extents = consumer.survey(topics)
        for topic in topics:
            own = [checkpoint for checkpoint in checkpoints if checkpoint.topic == topic]
            tally, gone = Tally(), rejects[topic].height
            for messages in _still_held(consumer, own, extents, rejects[topic]):
                batch = decode(source_name(topic), messages, settings, transcoder)
                tally += intake.take(replace(batch, retry=True))
                gone -= messages.height
            yield topic, tally, gone


def _still_held(
    consumer: Consumer,
    checkpoints: list[Checkpoint],
    extents: dict[Partition, Extent],
    rejects: pl.DataFrame,
) -> Iterator[pl.DataFrame]:
    for checkpoint in checkpoints:
        partition = Partition(checkpoint.topic, checkpoint.partition)
        extent = extents.get(partition)
        if extent and not is_another_log(checkpoint, extent):
            offsets = rejects.filter(partition=partition.number)["offset"].sort()
            held = offsets.is_between(extent.first, extent.end, "left")
            yield from _messages_at(consumer, partition, offsets.filter(held))


def _messages_at(
    consumer: Consumer, partition: Partition, offsets: pl.Series
) -> Iterator[pl.DataFrame]:
    while len(offsets):
        consumer.assign({partition: offsets[0]})  # Skips the stretches that hold no rejects.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (messages := gather(consumer)).is_empty():
            if consumer.positions([partition]).get(partition, 0) > offsets[-1]:
                return  # Compaction has removed the rest.
            if time.monotonic() > deadline:
                raise BrokerError(f"Kafka sent nothing from offset {offsets[0]} of {partition}")
        yield messages.filter(pl.col("offset").is_in(offsets.implode()))
        offsets = offsets.filter(offsets > messages["offset"][-1])
