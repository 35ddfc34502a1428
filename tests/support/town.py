"""A small network with known demand, and the detection job run on it under a manual clock."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.replay import ReplayOptions, replay
from tapshift.service.simulator.demand import Disruption
from tapshift.store.incidents import read_incidents
from tapshift.stream.detection.snapshot import snapshot
from tapshift.stream.ingest.batch import Batch

LISBON = Calendar("Europe/Lisbon", "PT")
METRO = tuple(f"M{number:02}" for number in range(13))
BUSES = tuple(f"B{number:02}" for number in range(12))
# Stations stand 700 m apart on one line. Two routes of quiet stops run far from it.
LAYOUT = pl.DataFrame(
    {
        "stop_id": METRO + BUSES,
        "stop_name": [f"Station {stop}" for stop in METRO] + [f"Corner {stop}" for stop in BUSES],
        "stop_lat": [38.7 + 0.0063 * n for n in range(13)] + [38.7 + 0.003 * n for n in range(12)],
        "stop_lon": [-9.1] * 13 + [-9.3] * 6 + [-9.5] * 6,
        "line": ["Blue"] * 13 + ["701"] * 6 + ["702"] * 6,
        "mode": ["metro"] * 13 + ["bus"] * 12,
    }
)
RIDERS_AN_HOUR = np.array([600 + 60 * number for number in range(13)] + [12] * 12)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


def at(day, hour, minute=0, month=11):
    """A time in 2025, when 12 November is a Wednesday and Lisbon's clocks show UTC."""
    return datetime(2025, month, day, hour, minute, tzinfo=UTC)


@dataclass
class Town:
    workspace: object
    folder: object
    changes: list = field(default_factory=list)

    def __post_init__(self):
        self.restart()

    def restart(self, **settings):
        settings = self.workspace.settings.model_copy(update=settings)
        self.workspace = replace(self.workspace, settings=settings)
        self.job = DetectionJob(self.workspace)

    def change(self, stops, factor, start, end=None):
        self.changes.append(Disruption(stops, factor, start, end))

    def taps(self, start, end):
        """A record for each stop and five minutes, timed at their last second."""
        days = pl.date_range(LISBON.day_of(start), LISBON.day_of(end), eager=True)
        taps = pl.concat(self._day(day) for day in days)
        return taps.filter(pl.col("time").is_between(start, end, "left"), pl.col("riders") > 0)

    def load(self, start, end, minutes=5):
        rows = self.taps(start, end)
        if minutes > 5:
            time = LISBON.floor(pl.col("time"), minutes)
            time = LISBON.service_days(pl.col("time")) if minutes == DAY_MINUTES else time
            rows = rows.group_by("stop", time=time).agg(count=pl.sum("riders"))
        file, stops = self.folder / f"{start:%m%d%H%M}.parquet", self.folder / "stops.csv"
        rows.write_parquet(file)
        LAYOUT.write_csv(stops)
        self.workspace.clock.time = end
        load(self.workspace, LoadOptions(files=(file,), stops=stops))

    def send(self, taps, arrivals=None):
        batch = Batch("http", taps, pl.int_range(taps.height, eager=True), arrivals=arrivals)
        return self.workspace.intake.take(batch)

    def live(self, until, step=HOUR, bus_delay=timedelta(), edit=lambda taps: taps):
        """Send what has arrived by the end of each step, and run the job a minute later."""
        clock = self.workspace.clock
        self.job.run()
        start = clock.time - timedelta(minutes=clock.time.minute % 5)
        delay = pl.when(pl.col("mode") == "bus").then(bus_delay).otherwise(timedelta())
        taps = self.taps(start - bus_delay, until).with_columns(arrives=pl.col("time") + delay)
        while start < until:
            clock.time = min(start + step, until)
            due = edit(taps.filter(pl.col("arrives").is_between(start, clock.time, "left")))
            self.send(due.drop("arrives"), due["arrives"])
            start = clock.time
            self.run(start + MINUTE)
        return self.incidents()

    def run(self, now):
        self.workspace.clock.time = now
        self.job.run()
        return self.incidents()

    def replay(self, first, last):
        return replay(self.workspace, ReplayOptions(first=first.date(), last=last.date())).document

    def snapshot(self):
        workspace = self.workspace
        return snapshot(workspace.baselines, workspace.graces(), workspace.clock.now())

    def incidents(self):
        with self.workspace.database.read() as reader:
            return read_incidents(reader)

    def _day(self, day):
        slots = LISBON.intervals(LISBON.start_of(day), LISBON.end_of(day), 5)
        hour, times = slots["minute"].to_numpy()[:, None] / 60, slots["time"]
        resting = day.weekday() > 4 or bool(LISBON.holiday(day))
        peaks = np.exp(-((hour - 8.5) ** 2)) + np.exp(-((hour - 18) ** 2))
        rates = (hour >= 6) * (0.5 if resting else 0.8 + peaks) * RIDERS_AN_HOUR / 12
        random = np.random.default_rng(day.toordinal())
        riders = random.poisson(rates * random.lognormal(0, 0.03, len(RIDERS_AN_HOUR)))
        for change in self.changes:
            during = (times >= change.start) & (times < (change.end or LISBON.end_of(day)))
            cells = np.ix_(during.to_numpy(), LAYOUT["stop_id"].is_in(change.stops).to_numpy())
            riders[cells] = np.floor(
                riders[cells] * change.factor + random.random(riders[cells].shape)
            )
        slot, stop = np.indices(riders.shape).reshape(2, -1)
        return LAYOUT[stop].select(
            time=times.gather(slot) + timedelta(seconds=299),
            stop="stop_id",
            route="line",
            mode="mode",
            riders=riders.ravel(),
        )


def listed(incident):
    return {stop.stop: stop.direction for stop in incident.stops}
