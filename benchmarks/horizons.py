"""Forecasts around events, for routes and a year ahead, beside Chronos-2 on the same counts.

The error is the sum of absolute errors over the sum of riders. Chronos-2's forecasts and times are
kept between runs; `--rerun-peers` renews them. From nothing it takes about 15 CPU minutes.
"""

import argparse
import hashlib
import itertools
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

import tapshift
from benchmarks.cities import BOGOTA, CHICAGO, DATA, MADRID, NEW_YORK, City
from benchmarks.forecast import CACHE, peer_python
from tapshift.batch.forecasting.intervals import BUSY_RIDERS
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.grid import Grid

VENUES = "448", "604", "617"


@dataclass(frozen=True)
class Trial:
    name: str
    city: City
    first: date
    origins: int = 1
    apart: int = 1  # Days between origins.
    days: int = 1  # Days forecast from each.
    listed: bool = False

    @property
    def minutes(self):
        return HOUR_MINUTES if self.city is NEW_YORK else DAY_MINUTES

    @cached_property
    def grid(self):
        files = sorted((DATA / self.city.name).glob("[ch]*.parquet"))
        counts = pl.read_parquet(files).rename({"route": "stop"}, strict=False)
        return Grid.from_frame(counts, self.city.calendar, self.minutes)

    @cached_property
    def starts(self):
        calendar = self.city.calendar
        days = [self.first + timedelta(days=step * self.apart) for step in range(self.origins)]
        if self.minutes == DAY_MINUTES:
            return [calendar.start_of(day) for day in days]
        return [datetime.combine(day, datetime.min.time(), calendar.zone) for day in days]

    @cached_property
    def rows(self):
        return np.array([len(self.grid.between(None, start).values) for start in self.starts])

    @property
    def steps(self):
        return self.days * DAY_MINUTES // self.minutes

    @cached_property
    def scored(self):
        """New York's venues, or every place that has had riders by the first origin."""
        if self.city is NEW_YORK:
            return VENUES
        used = np.nansum(self.grid.values[: self.rows[0]], axis=0) > 0
        return tuple(np.array(self.grid.stops)[used].tolist())

    @cached_property
    def truth(self):
        counts = self.grid.at(self.scored)
        return np.array([counts[row : row + self.steps] for row in self.rows])

    def error(self, forecasts):
        return 100 * np.nansum(abs(forecasts - self.truth)) / np.nansum(self.truth)

    def covariates(self):
        """Whether an event is under way, and whether one has just ended."""
        known = np.zeros((2 * self.listed, len(self.grid.values), len(self.scored)), np.float32)
        if not self.listed:
            return known
        hours = self.grid.intervals.select(self.city.calendar.wall_time(pl.col("time")))
        hours, hour = hours.to_series().to_numpy(), np.timedelta64(1, "h")
        events = pl.read_csv(DATA / self.city.name / "events.csv", try_parse_dates=True)
        for start, end, stops in events.select("start", "end", "stops").iter_rows():
            start, end = np.datetime64(start), np.datetime64(end)
            for column in np.flatnonzero(np.isin(self.scored, stops.split("|"))):
                known[0, (hours + hour > start) & (hours < end), column] = 1
                known[1, (hours + hour >= end) & (hours < end + hour), column] = 1
        return known


TRIALS = (
    Trial("Venues, July, listed", NEW_YORK, date(2024, 7, 8), 21, listed=True),
    Trial("Venues, July", NEW_YORK, date(2024, 7, 8), 21),
    Trial("Routes, a week, autumn", MADRID, date(2025, 10, 1), 5, 12, 7),
    Trial("Stations, 2019", CHICAGO, date(2019, 1, 1), days=365),
    Trial("Stations, 2018", CHICAGO, date(2018, 1, 1), days=365),
    Trial("Routes, a week, spring", MADRID, date(2025, 4, 3), 7, 12, 7),
    Trial("Venues, May, listed", NEW_YORK, date(2024, 5, 6), 21, listed=True),
    Trial("Venues, May", NEW_YORK, date(2024, 5, 6), 21),
)


def run_chronos(trial, rerun=False):
    """Its forecasts by origin, step and place, and its CPU seconds."""
    task = {
        "counts": trial.grid.at(trial.scored),
        "origins": trial.rows,
        "steps": np.array(trial.steps),
        "context": np.array(2048),
        "known": trial.covariates(),
    }
    digest = hashlib.sha256(b"".join(part.tobytes() for part in task.values())).hexdigest()[:12]
    given, result = (CACHE / f"{trial.city.name}-{digest}-{end}.npz" for end in ("task", "chronos"))
    if rerun or not result.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(given, **task)
        quiet = {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [peer_python(), "-P", Path(__file__).with_name("chronos_peer.py"), given, result]
        subprocess.run(command, check=True, env=os.environ | quiet)
    stored = np.load(result)
    return stored["forecasts"], float(stored["seconds"])


def opened(city, folder, listed=False):
    """The city's database, loaded as a user would load it."""
    path = Path(folder, f"{city.name}-{listed}.duckdb")
    if not path.exists():
        files, database = sorted((DATA / city.name).glob("[ch]*.parquet")), tapshift.open(path)
        stops = list((DATA / city.name).glob("stops.csv"))
        database.load(files=files, stops=stops, timezone=city.timezone, country=city.country)
        if listed:
            database.plans_import(file=DATA / city.name / "events.csv")
    return tapshift.open(path)


def run_tapshift(trial, folder):
    """Its medians and bounds, each by origin, step and place, and its CPU seconds."""
    city, by = opened(trial.city, folder, trial.listed), "route" if trial.city is MADRID else "stop"
    began = time.process_time()
    made = [city.forecast(start=one.isoformat(), days=trial.days, by=by) for one in trial.starts]
    seconds = time.process_time() - began

    def table(rows, column):
        wide = rows.pivot(by, index="time", values=column)
        return wide.select(
            pl.col(one) if one in wide else pl.lit(0).alias(one) for one in trial.scored
        )

    columns = "forecast", "lower", "upper"
    return *(np.array([table(rows, one).to_numpy() for rows in made]) for one in columns), seconds


def coverage(folder):
    """How often the 90% intervals held, at each level and horizon."""
    for city, last, kinds, spans in [
        (
            CHICAGO,
            "2019-12-31",
            ("stop", "line", "network"),
            [(7, "day"), (365, "day"), (365, "month")],
        ),
        (MADRID, "2025-11-30", ("route", "network"), [(7, "day"), (91, "day"), (91, "month")]),
        (BOGOTA, "2016-05-31", ("stop", "line", "network"), [(7, "hour"), (7, "day"), (61, "day")]),
    ]:
        for by, (ahead, every) in itertools.product(kinds, spans):
            options = {"by": by, "ahead": ahead, "every": every, "last": last}
            rows = opened(city, folder).forecast_accuracy(**options).drop_nulls("coverage")
            error = np.average(rows["error"].fill_null(0), weights=rows["riders"])
            held = np.average(rows["coverage"], weights=rows["days"])
            print(f"{city.name:8} {by:8} {ahead:3} days by {every:6} {error:6.1%} {held:6.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rerun-peers", action="store_true", help="ignore Chronos-2's kept results"
    )
    parser.add_argument("--only", default="", help="the trials whose name has this, or `coverage`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        print(f"{'':24} Error % (CPU s): Tapshift, Chronos-2; their ratios; coverage")
        for trial in (one for one in TRIALS if options.only in one.name):
            median, lower, upper, seconds = run_tapshift(trial, folder)
            theirs, their_seconds = run_chronos(trial, options.rerun_peers)
            own, peer = trial.error(median), trial.error(theirs)
            held = ((lower <= trial.truth) & (trial.truth <= upper))[median >= BUSY_RIDERS].mean()
            print(
                f"{trial.name:24} {own:5.2f} ({seconds:4.1f}) {peer:5.2f} ({their_seconds:3.0f})  "
                f"{own / peer:.3f} ({seconds / their_seconds:.3f})  {held:.1%}"
            )
        if options.only in "coverage":
            coverage(folder)


if __name__ == "__main__":
    main()
