"""Times every command and route, the day's jobs and live ingest, at each size of network."""

import argparse
import shutil
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.scale.networks import NETWORKS, TIMEZONE
from benchmarks.scale.pressure import new_taps, under_pressure
from benchmarks.scale.questions import time_commands, time_routes
from tapshift.clock import ManualClock, WallClock
from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.jobs.roster import service_jobs
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import open_database
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.memory import Memory
from tests.support.broker import Broker
from tests.support.needs import eventually
from tests.support.running import Service
from tests.support.topics import producer, send

BATCH, BATCHES = 20_000, 300
PARTS = ("commands", "jobs", "ingest", "service")


def time_jobs(path):
    """CPU seconds of each job for one more day, once all have caught up with the day before."""
    with open_database(path) as database:
        clock = ManualClock(datetime.now(UTC) - timedelta(days=1))
        workspace = Workspace(database, History(database, clock), Settings(), clock)
        # As in a replay, the detector takes the loaded day for a live one, and so judges all of it.
        detection, seconds = DetectionJob(replace(workspace, replaying=True)), {}
        jobs = [detection, *(job for job in service_jobs(workspace) if job.name != detection.name)]
        for _ in ("first fit", "next day"):
            for job in jobs:
                started = time.process_time()
                while job.run():
                    pass
                seconds[job.name] = time.process_time() - started
            clock.time += timedelta(days=1)
    for name, taken in seconds.items():
        if taken >= 0.05:
            yield f"A day of the {name} job", f"{taken:.1f} CPU s"
    yield "A day of all the jobs", f"{sum(seconds.values()):.1f} CPU s"


def time_ingest(path, layout):
    """Taps a second through the normaliser and the fold, into this store and into an empty one."""
    with open_database(path) as full, open_database(path.with_name("empty.duckdb")) as empty:
        intakes = [
            Intake(database, Memory(), Settings(), WallClock()) for database in (full, empty)
        ]
        seconds = [[], []]
        for _ in range(BATCHES):
            batch = Batch("http", new_taps(layout, BATCH), pl.int_range(BATCH, eager=True))
            for intake, taken in zip(intakes, seconds, strict=True):
                started = time.perf_counter()
                intake.take(batch)
                taken.append(time.perf_counter() - started)
    rates = [BATCH * BATCHES / sum(taken) for taken in seconds]
    yield "Ingest, and on an empty store", "{:,.0f} and {:,.0f} taps a second".format(*rates)


def time_service(path, simulation, options):
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        topic, sender = broker.create_topic(4), producer(broker)
        flags = ["--timezone", TIMEZONE, "--kafka", broker.bootstrap, "--topic", topic]
        service = Service(["serve", "--db", path, "--port", 0, *flags], Path(folder, "out"))

        def pressure(when):
            def deliver(text):
                send(broker, topic, text.encode().splitlines(), 4, sender)

            figures = under_pressure(service, simulation, deliver, options.seconds)
            for name, figure in figures.items():
                yield f"{when}: {name}", figure

        try:
            yield from pressure("First fits")
            for route in ("/v1/backtest?stored=true", "/v1/forecast/served"):
                eventually(lambda route=route: service.http.get(route).is_success, 900)
            yield from pressure("Settled")
            yield from time_routes(service, options.questions)
        finally:
            service.stop()
        assert "ERROR" not in service.log, service.log


def measure(network, folder, options):
    stored = network.database(folder)
    yield "File size", f"{stored.stat().st_size / 2**20:,.0f} MB"
    measurements = {
        "commands": lambda path: time_commands(path, network.simulation.layout, options.questions),
        "jobs": time_jobs,
        "ingest": lambda path: time_ingest(path, network.simulation.layout),
        "service": lambda path: time_service(path, network.simulation, options),
    }
    for part in options.parts:
        with TemporaryDirectory(dir=folder) as scratch:
            yield from measurements[part](Path(shutil.copy(stored, scratch)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--questions", default="", help="only commands and routes that match this")
    parser.add_argument("--seconds", type=int, default=60, help="how long to keep up the load")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the databases for next time")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for network in map(NETWORKS.get, options.networks):
            print(f"\n{network}")
            folder = options.keep or Path(scratch)
            for name, figure in measure(network, folder, options):
                print(f"  {name:<60}{figure}", flush=True)


if __name__ == "__main__":
    main()
