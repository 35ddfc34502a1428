"""Alert quality and speed: planted disruptions, unaltered counts, and 10,000 stops."""

import argparse
import json
import resource
import subprocess
import time
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.cities import BENGALURU, BOGOTA, CHICAGO, DATA, MADRID, NEW_YORK
from benchmarks.news import audit
from benchmarks.planting import MULTIPLES, plant, score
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

# No constant was chosen on these days, nor on Chicago's 2017.
FIRST, LAST = date(2015, 11, 30), date(2015, 12, 20)
HELD_OUT = (
    (BOGOTA, FIRST, LAST),
    (CHICAGO, date(2017, 1, 1), date(2017, 12, 31)),
)
TUNED_ON = (
    (BOGOTA, date(2016, 2, 1), date(2016, 3, 31)),
    (CHICAGO, date(2019, 1, 1), date(2019, 12, 31)),
    (MADRID, date(2025, 2, 15), date(2025, 11, 30)),
    (NEW_YORK, date(2024, 2, 1), date(2024, 7, 31)),
)
DAYS = (LAST - FIRST).days + 1
# A city, where its counts begin, and the days to plant in.
HOURLY_TRIALS = (
    (BENGALURU, date(2025, 8, 1), date(2025, 9, 15), date(2025, 9, 30)),
    (BOGOTA, date(2015, 11, 1), FIRST, LAST),
)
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


def replayed(counts, city, first, last):
    """The incidents of `tapshift replay`, and the wall and CPU seconds that it took."""
    with TemporaryDirectory() as folder:
        counts.write_parquet(file := Path(folder, "counts.parquet"))
        database = ["--db", Path(folder, "city.duckdb")]
        run = partial(subprocess.run, check=True, capture_output=True)
        run([*COMMAND, "load", file, *city.load_arguments()[1:], *database])
        period = ["--from", str(first), "--to", str(last), "--format", "json"]
        started, cpu = time.perf_counter(), children_cpu()
        done = run([*COMMAND, "replay", *database, *period])
    return json.loads(done.stdout), time.perf_counter() - started, children_cpu() - cpu


def hourly_trial():
    for city, since, first, last in HOURLY_TRIALS:
        counts = city.counts().filter(pl.col("time").dt.date() >= since)
        hours = counts.group_by(pl.col("time").dt.truncate("1h"), "stop").agg(pl.sum("count"))
        changed, planted = plant(hours, first, last, 1)
        incidents = replayed(changed, city, first, last)[0]
        print(f"{city.name}, hourly: {score(planted, incidents, first, last)}")


def audits(spans):
    for city, first, last in spans:
        counts = city.counts()
        if (earlier := DATA / city.name / "history.parquet").exists():
            counts = pl.concat([pl.read_parquet(earlier), counts], how="vertical_relaxed")
        incidents, _, cpu = replayed(counts, city, first, last)
        figures = audit(city, counts, incidents, first, last)
        print(f"{city.name}, {first} to {last}: {figures}, {cpu:.0f} CPU s", flush=True)


def trial(seeds):
    rows = []
    for seed in seeds:
        changed, planted = plant(BOGOTA.counts(), FIRST, LAST, seed)
        scored = partial(score, planted, first=FIRST, last=LAST)
        incidents, wall, cpu = replayed(changed, BOGOTA, FIRST, LAST)
        top = scored([one for one in incidents if one["severity"] == "critical"])
        extras = {"critical": top["other_incidents_per_day"], "wall": wall, "cpu": cpu}
        rows.append({"detector": "Tapshift", **scored(incidents), **extras})
        rows.append({"detector": "Seasonal band", **scored(seasonal_band(changed))})
        print(f"seed {seed}: {rows[-2]}", flush=True)
    for (detector,), runs in pl.DataFrame(rows).group_by("detector", maintain_order=True):
        mean = runs.drop("detector").mean().row(0, named=True)
        print(f"\n{detector}, mean of {runs.height} seeds")
        for kind in MULTIPLES:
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
    parser.add_argument("--only", choices=["trial", "hourly", "audit", "tuned", "evaluation"])
    arguments = parser.parse_args()
    if arguments.only in (None, "trial"):
        trial(range(1, 2 if arguments.quick else 4))
    if arguments.only in (None, "hourly"):
        hourly_trial()
    if arguments.only in (None, "audit"):
        audits(HELD_OUT[: 1 if arguments.quick else None])
    if arguments.only == "tuned":
        audits(TUNED_ON)
    if arguments.only in (None, "evaluation"):
        evaluation(1000 if arguments.quick else 10_000)


if __name__ == "__main__":
    main()
