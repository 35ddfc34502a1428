"""`tapshift impact` on placebos: random stations and dates in Chicago, where nothing was changed.

The error is that of the estimated total. Beside it stand a synthetic control, by non-negative least
squares on all other stations, and CausalImpact's model: a local level with a regression on the five
best correlated stations, fitted by maximum likelihood in statsmodels.

Each trial is then run again with the station closed, and 40% of its riders at the nearest one.
"""

import argparse
import time
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.optimize import nnls
from statsmodels.tsa.statespace.structural import UnobservedComponents

from benchmarks.cities import CHICAGO, DATA
from tapshift.batch.impact.effects import DAYS_BEFORE, estimate_impact
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.stream.detection.geography import Geography

DIVERTED = 0.4


def synthetic_control(own, others):
    mix, _ = nnls(others[: len(own)], own, maxiter=10_000)
    return (others[len(own) :] @ mix).sum()


def causal_impact(own, others):
    past = others[: len(own)]
    with warnings.catch_warnings(action="ignore"):
        likest = np.argsort(-np.nan_to_num(np.corrcoef(past.T, own)[-1, :-1]))[:5]
        controls = (others[:, likest] - past[:, likest].mean(axis=0)) / past[:, likest].std(axis=0)
        standard = (own - own.mean()) / own.std()
        model = UnobservedComponents(standard, "llevel", exog=controls[: len(own)]).fit(disp=False)
    ahead = model.forecast(len(others) - len(own), exog=controls[len(own) :])
    return (ahead * own.std() + own.mean()).sum()


def windows(options):
    """Grids that end with a period, each with a station that was open on every day."""
    earlier = pl.read_parquet(DATA / CHICAGO.name / "history.parquet")
    counts = pl.concat([earlier, CHICAGO.counts()]).filter(pl.col("time").dt.year() < 2020)
    grid = Grid.from_frame(counts, CHICAGO.calendar, 1440)
    random, starts = np.random.default_rng(options.seed), grid.intervals["time"]
    while True:
        row = int(random.integers(DAYS_BEFORE, len(starts) - options.days))
        column = int(random.integers(len(grid.stops)))
        window = grid.between(starts[row - options.before], starts[row + options.days])
        if (window.values[:, column] > 0).all():
            yield window, column


def planted(window, column, before, positions, neighbours):
    stop, values = window.stops[column], window.values.copy()
    others = [one for one in neighbours or () if one != stop and one in window.columns]
    if not others:
        return {}
    nearest = min(others, key=lambda one: np.hypot(*np.subtract(positions[one], positions[stop])))
    lost = values[before:, column].sum()
    values[before:, window.columns[nearest]] += DIVERTED * values[before:, column]
    values[before:, column] = 0
    first = window.intervals["day"][before]
    diversion = estimate_impact(replace(window, values=values), [stop], first, neighbours).diversion
    return {
        "effect, of the truth": -diversion.effect / lost,
        "net loss, of the truth": -diversion.net / lost / (1 - DIVERTED),
        "gainer named": float(nearest in diversion.elsewhere),
        "another named": float(bool(diversion.elsewhere.keys() - {nearest})),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--days", type=int, default=28, help="in the period")
    parser.add_argument("--before", type=int, default=DAYS_BEFORE, help="days of history")
    parser.add_argument("--alone", action="store_true", help="without the peers")
    options = parser.parse_args()
    stops = pl.read_csv(DATA / CHICAGO.name / "stops.csv", schema_overrides={"stop_id": pl.String})
    located = stops.select("stop_id", "stop_lat", "stop_lon").drop_nulls().rows()
    geography = Geography({stop: (lat, lon) for stop, lat, lon in located})
    errors, others, before, refused = [], [], options.before, 0
    for window, column in windows(options):
        stop, values = window.stops[column], window.values.astype(np.float64)
        neighbours = geography.neighbours(stop) if geography.knows(stop) else None
        began = time.process_time()
        try:
            own = estimate_impact(window, [stop], window.intervals["day"][before], neighbours).own
        except NotEnoughDataError:
            refused += 1
            continue
        other = {"90% intervals hold": float(not own.is_clear)}
        other["CPU seconds"] = time.process_time() - began
        totals = {"Tapshift": own.expected}
        if not options.alone:
            given = values[:before, column], np.delete(values, column, axis=1)
            totals["Synthetic control"] = synthetic_control(*given)
            totals["CausalImpact's model"] = causal_impact(*given)
        other |= planted(window, column, before, geography.positions, neighbours)
        errors.append({name: total / own.observed - 1 for name, total in totals.items()})
        others.append(other)
        if len(errors) == options.trials:
            break
    for one in pl.DataFrame(errors):
        print(
            f"{one.name}: mean error {one.abs().mean():.2%}, median {one.abs().median():.2%}, "
            f"bias {one.mean():+.2%}"
        )
    for one in pl.DataFrame(others):
        print(f"{one.name}: {one.mean():.3f}")
    print(f"refused, and drawn again: {refused}")


if __name__ == "__main__":
    main()
