"""`tapshift impact` on placebos: random stations and dates in Chicago, where nothing was changed.

The error is that of the estimated 28-day total, from the 364 days before. Beside it stands a
synthetic control, by non-negative least squares on all other stations.
"""

import argparse
import time

import numpy as np
import polars as pl
from scipy.optimize import nnls

from benchmarks.cities import CHICAGO, DATA
from tapshift.batch.impact.effects import DAYS_BEFORE, estimate_impact
from tapshift.grid import Grid

DAYS = 28


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    earlier = pl.read_parquet(DATA / CHICAGO.name / "history.parquet")
    counts = pl.concat([earlier, CHICAGO.counts()]).filter(pl.col("time").dt.year() < 2020)
    grid, calendar = Grid.from_frame(counts, CHICAGO.calendar, 1440), CHICAGO.calendar
    random, days, rows = np.random.default_rng(options.seed), grid.intervals["day"], []
    while len(rows) < options.trials:
        row, column = (
            int(random.integers(DAYS_BEFORE, len(days) - DAYS)),
            random.integers(len(grid.stops)),
        )
        window = grid.between(
            calendar.start_of(days[row - DAYS_BEFORE]), calendar.start_of(days[row + DAYS])
        )
        own, others = window.values[:, column], np.delete(window.values, column, axis=1)
        if not (own > 0).all():  # It was closed on some day, so something was changed.
            continue
        began = time.process_time()
        found = estimate_impact(window, [grid.stops[column]], days[row]).own
        seconds = time.process_time() - began
        mix, _ = nnls(others[:-DAYS], own[:-DAYS], maxiter=10_000)
        synthetic = (others[-DAYS:] @ mix).sum()
        rows.append(
            (
                found.expected / found.observed - 1,
                synthetic / found.observed - 1,
                not found.is_clear,
                seconds,
            )
        )
    ours, theirs, covered, seconds = np.array(rows).T
    for name, errors in ("Tapshift", ours), ("Synthetic control", theirs):
        mean, median = abs(errors).mean(), np.median(abs(errors))
        print(f"{name}: mean error {mean:.2%}, median {median:.2%}, bias {errors.mean():+.2%}")
    print(f"90% intervals hold {covered.mean():.1%}")
    print(f"{np.median(seconds):.2f} CPU seconds for each")


if __name__ == "__main__":
    main()
