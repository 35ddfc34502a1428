"""How long `/metrics` takes on a large network, at rest and while taps pour in.

`/healthz`, which does no work, is timed in turn with it, to show what the machine adds.
"""

import argparse
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tapshift.calendar import Calendar
from tapshift.service.simulator.city import as_stops_file
from tapshift.service.simulator.demand import Simulation
from tapshift.service.simulator.playing import zone_where_it_is_morning
from tests.support.needs import eventually
from tests.support.running import COMMAND, Service

HISTORY = timedelta(days=10)
SCRAPES = 200
TAPS_A_POST = 5000


@contextmanager
def serving(simulation, now):
    with TemporaryDirectory() as folder:
        past, stops = Path(folder, "past.parquet"), Path(folder, "stops.csv")
        simulation.grouped_taps(now - HISTORY, now).drop("id").write_parquet(past)
        as_stops_file(simulation.layout).write_csv(stops)
        options = ["--db", Path(folder, "city.duckdb"), "--timezone", simulation.calendar.timezone]
        load = [*COMMAND, "load", past, "--stops", stops, *options]
        subprocess.run(load, check=True, capture_output=True)
        service = Service(["serve", *options, "--port", 0], Path(folder, "service.log"))
        try:
            eventually(lambda: "detector_learning 0" in service.http.get("/metrics").text, 600)
            yield service
        finally:
            service.stop()


def timings(service):
    """The median, 95th percentile and worst milliseconds, for `/metrics` and `/healthz`."""
    milliseconds = {"/metrics": [], "/healthz": []}
    for _ in range(SCRAPES):
        for path, taken in milliseconds.items():
            time.sleep(0.02)
            taken.append(service.http.get(path).raise_for_status().elapsed.total_seconds() * 1000)
    return {path: np.percentile(taken, [50, 95, 100]) for path, taken in milliseconds.items()}


def pour(service, body, done):
    """Post the same taps, which have no ids, as fast as they are taken. Returns taps a second."""
    posts, started = 0, time.perf_counter()
    while not done.is_set():
        service.http.post("/v1/validations", content=body).raise_for_status()
        posts += 1
    return posts * body.count(b"\n") / (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=2500)
    stops, now = parser.parse_args().stops, datetime.now(UTC).replace(minute=0, second=0)
    now = now.replace(microsecond=0)
    simulation = Simulation(Calendar(zone_where_it_is_morning(now)), stops, 1_000_000)
    taps = simulation.taps(now - timedelta(hours=1), now).drop("id").tail(TAPS_A_POST)
    with serving(simulation, now) as service, ThreadPoolExecutor(1) as sender:
        rows, done = {"no taps": timings(service)}, threading.Event()
        rate = sender.submit(pour, service, taps.write_ndjson().encode(), done)
        loaded = timings(service)
        done.set()
        rows[f"{rate.result():,.0f} taps/s"] = loaded
    print(f"{f'{stops:,} stops':18}{'':10}{'median ms':>10}{'95%':>8}{'worst':>8}")
    for load, paths in rows.items():
        for path, (median, high, worst) in paths.items():
            print(f"{load:18}{path:10}{median:10.1f}{high:8.1f}{worst:8.1f}")


if __name__ == "__main__":
    main()
