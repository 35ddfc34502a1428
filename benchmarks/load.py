"""`tapshift load` against a bare DuckDB GROUP BY of the same CSV, and the cost of live batches.

python -m benchmarks.load [--taps 50000000] [--shuffled] [--live]
"""

import argparse
import os
import subprocess
import sys
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from tapshift.clock import ManualClock
from tapshift.settings import Settings
from tapshift.store.counts import append_counts
from tapshift.store.ids import write_ids
from tapshift.store.network import read_calendar
from tapshift.store.opening import open_database
from tapshift.stream.batch import Batch
from tapshift.stream.intake import Intake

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


def taps(first, count, total=None, start=START, layout="%Y-%m-%d %H:%M:%S"):
    """Taps number `first` onwards, in time order, or spread over the days of `total` taps."""
    random = np.random.default_rng(first)
    numbers = np.arange(first, first + count)
    days, within = np.divmod(random.integers(0, total, count) if total else numbers, TAPS_A_DAY)
    seconds = days * 86_400 + 5 * 3600 + within * SERVICE_SECONDS // TAPS_A_DAY
    stop = pl.lit(pl.Series((random.random(count) ** 2 * STOPS).astype(np.int64)))
    return pl.select(
        id=pl.format("tap-{}", pl.lit(pl.Series(numbers)).cast(pl.String).str.zfill(12)),
        time=pl.from_epoch(pl.Series(seconds + int(start.timestamp()))).dt.strftime(layout),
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


def fill_with_a_year(database):
    """A year of hourly counts before `START`, and 35 days of ids."""
    hours = pl.datetime_range(START - timedelta(days=365), START, "1h", closed="left", eager=True)
    stops = pl.DataFrame({"stop": [f"S{number}" for number in range(STOPS)]})
    with database.write() as transaction:
        calendar = read_calendar(transaction)
        for some in hours.to_frame("time").iter_slices(240):
            rows = some.with_columns(day=calendar.service_days(pl.col("time")))
            rows = rows.join(stops, how="cross")
            rows = rows.with_columns(entries=30, exits=5, minutes=60, tapped=True)
            append_counts(transaction, rows, calendar)
        for day in range(35):
            hashes = np.random.default_rng(day).integers(0, 2**64, TAPS_A_DAY, np.uint64)
            write_ids(transaction, hashes, date(2025, 9, 30) - timedelta(days=day))


def live_costs(database):
    """CPU microseconds a record in large batches, and milliseconds for a batch of one."""
    intake = Intake(database, Settings(), ManualClock(START + timedelta(days=2)))
    first, costs = 0, []
    for size, batches in ((10_000, 4), (50_000, 20), (10_000, 30), (1, 30)):
        seconds = []
        for _ in range(batches):
            records = taps(first, size, layout="%Y-%m-%dT%H:%M:%S+01:00").drop("card")
            started = time.process_time()
            tally = intake.take(Batch("benchmark", records, pl.int_range(size, eager=True)))
            seconds.append(time.process_time() - started)
            assert tally.counted == size
            first += size
        costs.append(median(seconds) * 1e3 if size == 1 else sum(seconds) / batches / size * 1e6)
    return costs[1:]  # The first four batches warm up, and read the ids into memory.


def compare_live(folder):
    print(f"{'live intake, CPU':24}{'us/tap of 50k':>15}{'us/tap of 10k':>15}{'ms for 1 tap':>14}")
    for name, fill in (("empty database", None), ("a year and 58M ids", fill_with_a_year)):
        with open_database(folder / f"{name}.duckdb") as database:
            if fill:
                fill(database)
            large, medium, single = live_costs(database)
        print(f"{name:24}{large:15.2f}{medium:15.2f}{single:14.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taps", type=int, default=10_000_000)
    parser.add_argument("--shuffled", action="store_true", help="rows in no order of time")
    parser.add_argument("--live", action="store_true", help="measure live batches instead")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if options.live:
            compare_live(Path(folder))
        else:
            compare_loads(Path(folder), options.taps, options.shuffled)


if __name__ == "__main__":
    main()
