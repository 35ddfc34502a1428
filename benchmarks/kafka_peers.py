"""`python kafka_peers.py PEER BROKER TOPIC COUNT FOLDER deduplicate|count AVRO_SCHEMA|null`

Runs in that peer's own environment. Each counts COUNT taps by stop and five minutes, keeps its
state in FOLDER, and prints its CPU seconds. None checks records or stores rejects. Avro is read in
the cheapest way that they allow: by fastavro, with the schema known beforehand.
"""

import io
import json
import os
import sys
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

WINDOW = timedelta(minutes=5)


def avro_reader(schema):
    import fastavro

    parsed = fastavro.parse_schema(schema)
    return lambda payload: fastavro.schemaless_reader(io.BytesIO(payload[5:]), parsed)


def time_of(tap):
    return datetime.fromisoformat(tap["time"]) if isinstance(tap["time"], str) else tap["time"]


def finish():
    print(time.process_time(), flush=True)
    os._exit(0)


def finish_after(count):
    """A function to call once for each tap."""
    numbers = iter(range(1, count + 1))
    return lambda *_: next(numbers) == count and finish()


def pathway(broker, topic, count, folder, deduplicate, read_avro):
    import pathway as pw

    class Tap(pw.Schema):
        tap: str
        time: str
        stop: str

    pw.set_license_key(None)  # Without a key it sends no telemetry.
    pw.set_monitoring_config(server_endpoint=None)
    options = {"bootstrap.servers": broker, "group.id": folder, "auto.offset.reset": "earliest"}

    def fields_of(payload: bytes) -> tuple[str, int, str]:
        tap = read_avro(payload)
        return tap["id"], int(tap["time"].timestamp()), tap["stop"]

    read = partial(pw.io.kafka.read, options, topic=topic, name="taps")
    if read_avro:  # Its Kafka reader has no Avro of its own.
        taps = read(format="raw").select(got=pw.udf(fields_of, deterministic=True)(pw.this.data))
        taps = taps.select(tap=pw.this.got[0], time=pw.this.got[1], stop=pw.this.got[2])
        slot = pw.this.time // WINDOW.seconds
    else:
        taps = read(format="json", schema=Tap, json_field_paths={"tap": "/id"})
        slot = pw.this.time.dt.strptime("%Y-%m-%dT%H:%M:%SZ").dt.floor(WINDOW)
    if deduplicate:
        fields = (pw.this.tap, pw.this.time, pw.this.stop)
        taps = taps.groupby(*fields).reduce(pw.this.time, pw.this.stop)
    counts = (
        taps.select(pw.this.stop, slot=slot)
        .groupby(pw.this.stop, pw.this.slot)
        .reduce(pw.this.stop, pw.this.slot, entries=pw.reducers.count())
    )
    pw.io.csv.write(counts, f"{folder}/counts.csv")
    total = counts.reduce(entries=pw.reducers.sum(pw.this.entries))
    pw.io.subscribe(total, lambda key, row, time, is_addition: row["entries"] == count and finish())
    state = pw.persistence.Config(pw.persistence.Backend.filesystem(f"{folder}/state"))
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, persistence_config=state)


def quix(broker, topic, count, folder, deduplicate, read_avro):
    from quixstreams import Application
    from quixstreams.models import Deserializer

    def milliseconds(tap, *_):
        return int(time_of(tap).timestamp() * 1000)

    def is_new(tap, state):
        if state.exists(tap["id"]):
            return False
        state.set(tap["id"], 1)
        return True

    app = Application(
        broker,
        consumer_group=Path(folder).name,
        auto_offset_reset="earliest",
        state_dir=folder,
        use_changelog_topics=False,
        loglevel="ERROR",
    )

    class Avro(Deserializer):
        def __call__(self, value, ctx):
            return read_avro(value)

    form = Avro() if read_avro else "json"
    taps = app.dataframe(app.topic(topic, form, timestamp_extractor=milliseconds))
    taps = taps.update(finish_after(count))
    if deduplicate:
        taps = taps.filter(is_new, stateful=True)
    taps.tumbling_window(WINDOW, grace_ms=timedelta(minutes=1)).count().final()
    app.run()


def bytewax(broker, topic, count, folder, deduplicate, read_avro):
    import bytewax.operators as op
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.operators.windowing import EventClock, TumblingWindower, count_window
    from bytewax.recovery import RecoveryConfig, init_db_dir
    from bytewax.testing import TestingSink, run_main

    flow = Dataflow("counts")
    records = op.input("read", flow, KafkaSource([broker], [topic]))
    taps = op.map("parse", records, lambda record: (read_avro or json.loads)(record.value))
    taps = op.inspect("progress", taps, finish_after(count))
    if deduplicate:
        by_id = op.key_on("id", taps, lambda tap: tap["id"])
        firsts = op.stateful_flat_map("new", by_id, lambda seen, tap: (True, [] if seen else [tap]))
        taps = op.key_rm("tap", firsts)
    clock = EventClock(time_of, timedelta(minutes=1))
    windows = TumblingWindower(WINDOW, datetime(2000, 1, 1, tzinfo=UTC))
    counts = count_window("count", taps, clock, windows, lambda tap: tap["stop"])
    op.output("keep", counts.down, TestingSink([]))
    init_db_dir(folder, 1)
    run_main(flow, recovery_config=RecoveryConfig(folder))


if __name__ == "__main__":
    peer, broker, topic, count, folder, job, schema = sys.argv[1:]
    run = {"pathway": pathway, "quix": quix, "bytewax": bytewax}[peer]
    reader = json.loads(schema) and avro_reader(json.loads(schema))
    run(broker, topic, int(count), folder, job == "deduplicate", reader)
