"""Simulated networks, stored as they would be after months of service."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tapshift.calendar import Calendar
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.simulator.city import as_stops_file
from tapshift.service.simulator.demand import Disruption, Simulation
from tapshift.service.simulator.playing import past_taps
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import open_database

TIMEZONE = "Europe/Lisbon"
STATION = "M1-05"
ROWS_A_FILE = 3_000_000


@dataclass(frozen=True)
class Network:
    name: str
    stops: int
    riders_a_day: int
    days: int
    days_with_ids: int

    @property
    def simulation(self):
        """A station was closed five days ago, so that there is an incident to ask about."""
        calendar = Calendar(TIMEZONE)
        noon = calendar.start_of(date.today() - timedelta(days=5)) + timedelta(hours=9)
        closure = Disruption([STATION], 0, noon, noon + timedelta(hours=4))
        return Simulation(calendar, self.stops, self.riders_a_day, disruptions=[closure])

    def database(self, folder, until=None):
        """Build the database in `folder`, or bring the one there up to the present."""
        path, mark = folder / f"{self.name}.duckdb", folder / f"{self.name}.until"
        now = until or datetime.now(UTC)
        if mark.exists():
            self.load(
                path, past_taps(self.simulation, datetime.fromisoformat(mark.read_text()), now)
            )
        else:
            path.unlink(missing_ok=True)
            today = self.simulation.calendar.start_of(self.simulation.calendar.day_of(now))
            start, recent = today - timedelta(self.days), today - timedelta(self.days_with_ids)
            older = past_taps(self.simulation, start, recent, grouped=True)
            self.load(path, (taps.drop("id") for taps in older))
            self.load(path, past_taps(self.simulation, recent, now))
        mark.write_text(now.isoformat())
        return path

    def load(self, path, frames):
        with TemporaryDirectory() as folder, open_database(path) as database:
            workspace = Workspace(database, History(database), Settings())
            taps, stops = Path(folder, "taps.parquet"), Path(folder, "stops.csv")
            as_stops_file(self.simulation.layout).write_csv(stops)
            load(workspace, LoadOptions(stops=stops, timezone=TIMEZONE))
            for rows in _gathered(frames):
                rows.write_parquet(taps, compression="lz4")
                load(workspace, LoadOptions(files=(taps,)))


def _gathered(frames):
    held = []
    for frame in frames:
        held.append(frame)
        if sum(map(len, held)) >= ROWS_A_FILE:
            yield pl.concat(held, how="diagonal")
            held = []
    if sum(map(len, held)):
        yield pl.concat(held, how="diagonal")


# With metro exits, 1.13 million entries on a weekday make 50 million taps a month.
NETWORKS = {
    network.name: network
    for network in (
        Network("town", 120, 40_000, 63, 35),
        Network("lisbon-2-months", 2_500, 1_130_000, 63, 1),
        Network("lisbon", 2_500, 1_130_000, 365, 35),
        Network("tenfold", 25_000, 1_130_000, 63, 1),
    )
}
