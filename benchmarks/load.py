"""`tapshift load` against a bare DuckDB GROUP BY of the same CSV."""

import argparse
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from tapshift.store.opening import open_database

STOPS = 2000
TAPS_A_DAY = 1_650_000  # Lisbon's, in a normal month.
START = datetime(2025, 10, 1, tzinfo=UTC)
SERVICE_SECONDS = 18 * 3600
ROWS_AT_ONCE = 500_000
GROUP_BY = """
import sys, duckdb
duckdb.execute('''
    CREATE TABLE counts AS
    SELECT date_trunc('hour', time) AS hour, stop, route, mode, action, count(*)
    FROM read_csv(?, types = {'time': 'TIMESTAMP', 'stop': 'VARCHAR'}) GROUP BY ALL
''', [sys.argv[1]])
"""


def taps(first, count, total=None):
    """Taps number `first` onwards, in time order, or spread over the days of `total` taps."""
    random = np.random.default_rng(first)
    numbers = np.arange(first, first + count)
    days, within = np.divmod(random.integers(0, total, count) if total else numbers, TAPS_A_DAY)
    seconds = days * 86_400 + 5 * 3600 + within * SERVICE_SECONDS // TAPS_A_DAY
    stop = pl.lit(pl.Series((random.random(count) ** 2 * STOPS).astype(np.int64)))
    return pl.select(
        id=pl.format("tap-{}", pl.lit(pl.Series(numbers)).cast(pl.String).str.zfill(12)),
        time=pl.from_epoch(pl.Series(seconds + int(START.timestamp()))).dt.strftime("%F %T"),
        stop=pl.format("S{}", stop),
        route=pl.format("R{}", stop // 20),
        mode=pl.when(stop < 200).then(pl.lit("metro")).otherwise(pl.lit("bus")),
        action=pl.when(pl.Series(random.random(count) < 0.8))
        .then(pl.lit("entry"))
        .otherwise(pl.lit("exit")),
        card=pl.Series(random.integers(10**11, 10**12, count)).cast(pl.String),
    )


def write_csv(path, total, shuffled):
    with path.open("wb") as file:
        for first in range(0, total, ROWS_AT_ONCE):
            rows = taps(first, min(ROWS_AT_ONCE, total - first), total if shuffled else None)
            rows.write_csv(file, include_header=first == 0)


def write_counts(path, total, shuffled):
    """Quarter hours at every stop: in order of time, or else a stop at a time. Returns the sum."""
    riders, intervals = 0, -(-total // STOPS)
    with path.open("wb") as file:
        for first in range(0, total, ROWS_AT_ONCE):
            numbers = np.arange(first, min(first + ROWS_AT_ONCE, total))
            slot, stop = (
                np.divmod(numbers, intervals)[::-1] if shuffled else np.divmod(numbers, STOPS)
            )
            seconds = pl.Series(int(START.timestamp()) - (intervals - slot) * 900)
            rows = pl.select(
                time=pl.from_epoch(seconds).dt.strftime("%FT%TZ"),
                stop=pl.format("S{}", pl.Series(stop)),
                count=np.random.default_rng(first).poisson(20, len(numbers)),
            )
            rows.write_csv(file, include_header=first == 0)
            riders += rows["count"].sum()
    return riders


def measure(*arguments):
    """Wall seconds, CPU seconds and peak megabytes of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare_loads(folder, total, shuffled):
    file, database = folder / "taps.csv", folder / "load.duckdb"
    write_csv(file, total, shuffled)
    load = ("load", file, "--db", database, "--timezone", "Europe/Lisbon")
    bare, ours = measure("-c", GROUP_BY, file), measure("-m", "tapshift.service", *load)
    with open_database(database) as stored, stored.read() as reader:
        assert reader.value("SELECT sum(entries + exits) FROM hourly_counts") == total
    print(f"{total:,} taps with ids, {file.stat().st_size / 1e6:,.0f} MB of CSV")
    print(f"{'':16}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
    for name, (wall, cpu, peak) in (("DuckDB GROUP BY", bare), ("tapshift load", ours)):
        print(f"{name:16}{wall:8.1f}{cpu:8.1f}{peak:9.0f}")
    print(f"{'ratio':16}{ours[0] / bare[0]:8.1f}{ours[1] / bare[1]:8.1f}")


def load_counts(folder, total, shuffled):
    file, database = folder / "counts.csv", folder / "load.duckdb"
    riders = write_counts(file, total, shuffled)
    load = ("load", file, "--db", database, "--timezone", "Europe/Lisbon")
    wall, cpu, peak = measure("-m", "tapshift.service", *load)
    with open_database(database) as stored, stored.read() as reader:
        assert reader.value("SELECT sum(entries) FROM hourly_counts") == riders
    print(f"{total:,} counts: {wall:.1f} s, {cpu:.1f} CPU s, {peak:.0f} MB at the peak")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taps", type=int, nargs="*", default=[10_000_000, 50_000_000])
    parser.add_argument("--counts", type=int, nargs="*", default=[50_000_000])
    parser.add_argument("--shuffled", action="store_true", help="rows in no order of time")
    options = parser.parse_args()
    for run, totals in ((compare_loads, options.taps), (load_counts, options.counts)):
        for total in totals:
            with TemporaryDirectory() as folder:
                run(Path(folder), total, options.shuffled)


if __name__ == "__main__":
    main()
