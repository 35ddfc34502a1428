"""Writes the sample of the current store format. Run it once for each new format, and keep the old.

python -m tests.store.formats.make
"""

import lzma
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tapshift.calendar import Calendar
from tapshift.clock import ManualClock
from tapshift.service.jobs.roster import service_jobs
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.simulator.city import as_stops_file
from tapshift.service.simulator.demand import Disruption, Simulation
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import format_version, open_database
from tapshift.stream.ingest.batch import Batch

NOW = datetime(2025, 11, 12, 12, tzinfo=UTC)
LIVE_FROM, HISTORY_FROM = NOW - timedelta(minutes=30), NOW - timedelta(days=10)
CLOSURE = Disruption(["M1-03"], 0, LIVE_FROM)
TOWN = Simulation(Calendar("Europe/Lisbon"), stops=4, riders_a_day=20_000, disruptions=[CLOSURE])


def fill(workspace, folder):
    past, stops = folder / "past.parquet", folder / "stops.csv"
    TOWN.grouped_taps(HISTORY_FROM, LIVE_FROM).drop("id").write_parquet(past)
    as_stops_file(TOWN.layout).write_csv(stops)
    load(workspace, LoadOptions(files=(past,), stops=stops, timezone="Europe/Lisbon", country="PT"))
    taps = TOWN.taps(LIVE_FROM, NOW)
    known = pl.DataFrame({"id": ["known", "undated"], "time": [LIVE_FROM, None], "stop": "M1-01"})
    taps = pl.concat([taps, known], how="diagonal")
    batch = Batch("http", taps, pl.int_range(taps.height, eager=True), arrivals=taps["time"])
    workspace.intake.take(batch)
    for job in service_jobs(replace(workspace, serving=True)):
        while job.run():
            pass


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        path = Path(name, "sample.duckdb")
        with open_database(path) as database:
            settings = Settings(cluster_count=1)
            fill(Workspace(database, History(database), settings, ManualClock(NOW)), Path(name))
        sample = Path(__file__).with_name(f"{format_version()}.duckdb.xz")
        sample.write_bytes(lzma.compress(path.read_bytes()))
