"""From a lost disk to a caught-up service, with a backup that is a day behind Kafka."""

import argparse
import resource
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.kafka import PARTITIONS, committed
from benchmarks.scale.networks import NETWORKS, TIMEZONE
from tapshift.service.rendering import with_local_times
from tapshift.service.simulator.playing import past_taps
from tests.support.broker import Broker
from tests.support.needs import eventually
from tests.support.running import COMMAND, Service
from tests.support.topics import producer, send

BEHIND = timedelta(days=1)


@contextmanager
def timed(step):
    """The CPU time is that of the commands which end within the step."""

    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, started = used(), time.perf_counter()
    yield
    print(f"{step:28}{time.perf_counter() - started:9.1f}{used() - before:13.1f}", flush=True)


def tapshift(*arguments):
    subprocess.run([*COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)


def fill(broker, topic, simulation, start, end):
    sender, count = producer(broker, **{"linger.ms": 100}), 0
    for taps in past_taps(simulation, start, end):
        for part in with_local_times(taps, TIMEZONE).iter_slices(50_000):
            send(broker, topic, part.write_ndjson().encode().splitlines(), PARTITIONS, sender)
        count += taps.height
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", choices=NETWORKS, default="lisbon")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the database for next time")
    options = parser.parse_args()
    network, now = NETWORKS[options.network], datetime.now(UTC)
    with TemporaryDirectory() as name:
        folder = Path(name)
        stored = network.database(options.keep or folder, until=now - BEHIND)
        database, backup = folder / "restored.duckdb", folder / "backup"
        with Broker(folder) as broker:
            topic = broker.create_topic(PARTITIONS)
            count = fill(broker, topic, network.simulation, now - BEHIND, now)
            print(f"{'':28}{'seconds':>9}{'CPU seconds':>13}")
            with timed("backup, with its check"):
                tapshift("backup", backup, "--db", stored)
            with timed("restore"):
                tapshift("restore", backup, "--db", database)
            source = ["--kafka", broker.bootstrap, "--topic", topic]
            started = time.perf_counter()
            service = Service(["serve", "--db", database, "--port", 0, *source], folder / "out")
            try:
                eventually(lambda: committed(broker, "tapshift") == count, 1800)
                used = sum(psutil.Process(service.process.pid).cpu_times()[:2])
                print(f"{'start, and catch up':28}{time.perf_counter() - started:9.1f}{used:13.1f}")
                sources = {each["source"]: each for each in service.get("/v1/status")["sources"]}
                assert sources[f"kafka:{topic}"]["counted"] == count
            finally:
                service.stop()
            print(f"{backup.stat().st_size / 1e6:,.0f} MB of backup, {count:,} taps behind")


if __name__ == "__main__":
    main()
