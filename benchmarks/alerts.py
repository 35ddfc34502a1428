"""Alert quality and speed: planted disruptions in Bogotá, and one evaluation of 10,000 stops.

The trial's script, `tools/alert_trial.py`, lies beside the data folder.
"""

import argparse
import json
import resource
import runpy
import subprocess
import time
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.cities import BENGALURU, BOGOTA, DATA
from tapshift.calendar import Calendar
from tapshift.clock import ManualClock
from tapshift.grid import Grid
from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.now import NowOptions, now
from tapshift.service.simulator.city import as_stops_file
from tapshift.service.simulator.demand import Simulation
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import open_database
from tapshift.stream.ingest.batch import Batch
from tests.support.running import COMMAND

FIRST, LAST = date(2016, 4, 25), date(2016, 6, 19)
DAYS = (LAST - FIRST).days + 1
# A city, where its counts begin, and the days to plant in.
HOURLY_TRIALS = (
    (BENGALURU, date(2025, 8, 1), date(2025, 9, 15), date(2025, 9, 30)),
    (BOGOTA, date(2016, 2, 15), FIRST, date(2016, 5, 22)),
)
KINDS = ("closure", "halving", "doubling")
STEP = timedelta(minutes=5)


def seasonal_band(counts):
    """The usual rule: two intervals running that lie 3 MADs and 30% from the median of the same
    time in the four weeks before. Each flag is an incident, and lasts until the stop is back."""
    grid = Grid.from_frame(counts, BOGOTA.calendar, 15)
    values, week = np.nan_to_num(grid.values), 7 * 96
    past = np.stack([values[(4 - back) * week : -back * week] for back in (1, 2, 3, 4)])
    median = np.median(past, axis=0)
    mad = 1.4826 * np.median(np.abs(past - median), axis=0)
    gap = values[4 * week :] - median
    # The Poisson term keeps a rider or two at an empty stop from counting.
    outside = np.abs(gap) > np.maximum(3 * np.maximum(mad, np.sqrt(median + 1)), 0.3 * median)
    side = np.sign(gap) * outside
    opens = (side[2:] != 0) & (side[2:] == side[1:-1]) & (side[2:] != side[:-2])
    ends = grid.intervals["time"].dt.convert_time_zone(BOGOTA.timezone)[4 * week + 2 :]
    ends = (ends + timedelta(minutes=15)).to_list()
    flags = (
        {
            "stop": grid.stops[column],
            "direction": "up" if side[row + 2, column] > 0 else "down",
            "detected_at": ends[row].isoformat(),
        }
        for row, column in np.argwhere(opens)
    )
    return [{"stops": [flag]} for flag in flags]


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def replayed(folder, city=BOGOTA, first=FIRST, last=LAST):
    """The incidents of `tapshift replay`, and the wall and CPU seconds that it took."""
    database = ["--db", folder / "city.duckdb"]
    loading = [*COMMAND, "load", folder / "counts.parquet", *city.load_arguments()[1:], *database]
    subprocess.run(loading, check=True, capture_output=True)
    period = ["--from", str(first), "--to", str(last), "--format", "json"]
    started, cpu = time.perf_counter(), children_cpu()
    done = subprocess.run([*COMMAND, "replay", *database, *period], check=True, capture_output=True)
    return json.loads(done.stdout), time.perf_counter() - started, children_cpu() - cpu


@cache
def trial_script():
    return runpy.run_path(str(DATA.parent / "tools" / "alert_trial.py"))


def score(folder, incidents):
    (folder / "incidents.json").write_text(json.dumps(incidents))
    return trial_script()["score"](folder, folder / "incidents.json")


def hourly_trial():
    for city, since, first, last in HOURLY_TRIALS:
        counts = city.counts().filter(pl.col("time").dt.date() >= since)
        hours = counts.group_by(pl.col("time").dt.truncate("1h"), "stop").agg(pl.sum("count"))
        with TemporaryDirectory() as name:
            folder = Path(name)
            hours.sort("time", "stop").write_parquet(folder / "hours.parquet")
            trial_script()["plant"](folder / "hours.parquet", folder, first, last, 1)
            print(f"{city.name}, hourly: {score(folder, replayed(folder, city, first, last)[0])}")


def trial(seeds):
    rows = []
    for seed in seeds:
        with TemporaryDirectory() as name:
            folder = Path(name)
            trial_script()["plant"](
                DATA / BOGOTA.name / "counts.parquet", folder, FIRST, LAST, seed
            )
            incidents, wall, cpu = replayed(folder)
            top = score(folder, [one for one in incidents if one["severity"] == "critical"])
            extras = {"critical": top["other_incidents_per_day"], "wall": wall, "cpu": cpu}
            rows.append({"detector": "Tapshift", **score(folder, incidents), **extras})
            band = seasonal_band(pl.read_parquet(folder / "counts.parquet"))
            rows.append({"detector": "Seasonal band", **score(folder, band)})
            print(f"seed {seed}: {rows[-2]}", flush=True)
    for (detector,), runs in pl.DataFrame(rows).group_by("detector", maintain_order=True):
        mean = runs.drop("detector").mean().row(0, named=True)
        print(f"\n{detector}, mean of {runs.height} seeds")
        for kind in KINDS:
            minutes = ", ".join(
                f"{one:g}" for one in runs[f"{kind}_median_minutes"].unique().sort()
            )
            print(f"  {kind + 's':<10} {mean[f'{kind}_recall']:.1%}, median minutes: {minutes}")
        print(f"  other stop flags a day: {mean['other_stop_flags_per_day']:.2f}")
        if mean["wall"]:
            print(f"  other incidents a day:  {mean['other_incidents_per_day']:.2f}")
            print(f"  of those, critical:     {mean['critical']:.2f}")
            print(f"  replay of {DAYS} days:      {mean['wall']:.1f} s, {mean['cpu']:.1f} CPU s")


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def evaluation(stops):
    """Nine days of five-minute taps are loaded, and then an hour is sent and judged live."""
    city = Simulation(Calendar("Europe/Lisbon", "PT"), stops, riders_a_day=500 * stops)
    clock = ManualClock(datetime(2025, 11, 12, 17, tzinfo=UTC))
    settings = Settings(timezone="Europe/Lisbon", country="PT")
    with TemporaryDirectory() as name, open_database(Path(name, "city.duckdb")) as database:
        workspace = Workspace(database, History(database), settings, clock)
        as_stops_file(city.layout).write_csv(Path(name, "stops.csv"))
        for back in range(9, 0, -1):
            start, file = clock.time - timedelta(days=back), Path(name, f"{back}.parquet")
            city.grouped_taps(start, start + timedelta(days=1)).drop("id").write_parquet(file)
            options = {"timezone": settings.timezone, "stops": Path(name, "stops.csv")}
            load(workspace, LoadOptions(files=(file,), **options))
        job, intake = DetectionJob(workspace), workspace.intake
        figures = {
            "first run, with the day's baseline": [timed(job.run)],
            "one evaluation": [],
            "now": [],
        }
        for start in [clock.time + STEP * step for step in range(12)]:
            taps, clock.time = city.taps(start, start + STEP), start + STEP
            intake.take(
                Batch("http", taps, pl.int_range(taps.height, eager=True), arrivals=taps["time"])
            )
            clock.time += timedelta(minutes=1)
            figures["one evaluation"].append(timed(job.run))
            figures["now"].append(timed(lambda: now(workspace, NowOptions())))
    print(f"\n{stops:,} stops, medians")
    for label, times in figures.items():
        wall, cpu = np.median(times, axis=0)
        print(f"  {label:<36} {wall:6.2f} s, {cpu:6.2f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed, and 1,000 stops")
    parser.add_argument("--only", choices=["trial", "hourly", "evaluation"])
    arguments = parser.parse_args()
    if arguments.only in (None, "trial"):
        trial(range(1, 2 if arguments.quick else 6))
    if arguments.only in (None, "hourly"):
        hourly_trial()
    if arguments.only in (None, "evaluation"):
        evaluation(1000 if arguments.quick else 10_000)


if __name__ == "__main__":
    main()
