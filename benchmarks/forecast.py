"""Day-ahead error and cost of `tapshift forecast`, beside general forecasters.

Each of seven days is forecast hourly from midnight, on all the data from a first date up to then.
The error is the sum of absolute errors over the sum of riders. Chronos-2 takes 17 CPU minutes
and a 6 GB environment, so peers' forecasts and times are kept; `--rerun-peers` renews them. MSTL
is slower still, and runs only if `--peers` names it.
"""

import argparse
import hashlib
import os
import subprocess
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cities import BENGALURU, BOGOTA, MONTEVIDEO, City
from tapshift.batch.baseline.past import Past
from tapshift.batch.forecasting.auto import auto_forecast
from tapshift.batch.forecasting.intervals import BUSY_RIDERS
from tapshift.batch.forecasting.paper import Modelling
from tapshift.batch.forecasting.places import Outlook
from tapshift.grid import Grid

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tapshift" / "forecast"
PEER_SCRIPT = Path(__file__).with_name("forecast_peers.py")
PEER_PACKAGES = ("chronos-forecasting", "statsforecast", "mlforecast", "lightgbm")
PEERS = {"mstl": "statsforecast MSTL", "lightgbm": "mlforecast LightGBM", "chronos": "Chronos-2"}
DAY, WEEK, TEST_DAYS = 24, 168, 7


@dataclass(frozen=True)
class Trial:
    city: City
    first_day: date
    first_test_day: date

    def midnight(self, day):
        return datetime.combine(day, datetime.min.time(), self.city.calendar.zone)

    @cached_property
    def grid(self):
        end = self.midnight(self.first_test_day + timedelta(days=TEST_DAYS))
        start = self.midnight(self.first_day)
        return Grid.from_frame(self.city.counts(), self.city.calendar, start=start, end=end)

    @cached_property
    def counts(self):
        return np.nan_to_num(self.grid.values)

    @property
    def truth(self):
        return self.counts[-TEST_DAYS * DAY :]

    def median_of_weeks(self, weeks):
        """The median of the same hour in up to that many earlier weeks."""
        padded = np.vstack([np.full((weeks * WEEK, self.counts.shape[1]), np.nan), self.counts])
        earlier = [padded[: -back * WEEK][-len(self.truth) :] for back in range(1, weeks + 1)]
        return np.nanmedian(earlier, axis=0)

    def error(self, forecasts):
        return 100 * np.abs(forecasts - self.truth).sum() / self.truth.sum()


TRIALS = (
    Trial(BENGALURU, date(2025, 9, 1), date(2025, 9, 24)),
    Trial(BOGOTA, date(2016, 1, 18), date(2016, 3, 7)),
    Trial(MONTEVIDEO, date(2020, 10, 1), date(2020, 10, 25)),
)


def peer_python():
    environment = CACHE / "environment"
    if not environment.exists():
        subprocess.run(["uv", "venv", "--quiet", environment], check=True)
    install = ["uv", "pip", "install", "--quiet", "--python", environment, *PEER_PACKAGES]
    subprocess.run(install, check=True)
    return environment / "bin" / "python"


def run_peer(peer, trial, rerun):
    """Its forecasts, its CPU seconds a day, and whether they were kept from an earlier run."""
    digest = hashlib.sha256(trial.counts.tobytes()).hexdigest()[:12]
    result = CACHE / f"{trial.city.name}-{digest}-{peer}.npz"
    kept = result.exists() and not rerun
    if not kept:
        CACHE.mkdir(parents=True, exist_ok=True)
        counts = CACHE / f"{trial.city.name}-{digest}.npy"
        np.save(counts, trial.counts)
        quiet = {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [peer_python(), "-P", PEER_SCRIPT, peer, counts, str(TEST_DAYS), result]
        subprocess.run(command, check=True, env=os.environ | quiet)
    stored = np.load(result)
    return stored["forecasts"], float(stored["seconds"]), kept


def run_tapshift(trial):
    """Its forecasts, and the CPU seconds of a day's update and forecast, then of a first fit."""
    days = [trial.midnight(trial.first_test_day + timedelta(days=day)) for day in range(TEST_DAYS)]
    began = time.process_time()
    fit = Modelling().fit(trial.grid.between(None, days[0] - timedelta(days=1)))
    auto_forecast(trial.grid, days[0] - timedelta(days=1), days[0], fit=fit)
    first_fit, began, forecasts = time.process_time() - began, time.process_time(), []
    for start in days:
        fit = Modelling().fit(trial.grid.between(None, start), fit)
        past, forecaster = Past.of_stops(trial.grid, start), partial(auto_forecast, fit=fit)
        forecasts.append(Outlook(past, start, start + timedelta(days=1), forecaster).of("stop"))
    return forecasts, (time.process_time() - began) / TEST_DAYS, first_fit


def measure(trial, peers, rerun):
    """Each method's error and CPU seconds a day, then remarks."""
    forecasts, seconds, first_fit = run_tapshift(trial)
    median, lower, upper, mean = (
        np.concatenate([getattr(one, name) for one in forecasts])
        for name in ("median", "lower", "upper", "mean")
    )
    results = {
        "Last week": (trial.error(trial.median_of_weeks(1)), 0),
        "Median of 4 weeks": (trial.error(trial.median_of_weeks(4)), 0),
    }
    kept = []
    for peer in peers:
        values, peer_seconds, was_kept = run_peer(peer, trial, rerun)
        results[PEERS[peer]] = trial.error(values), peer_seconds
        kept += [PEERS[peer]] * was_kept
    results["Tapshift"] = trial.error(median), seconds
    covered = ((lower <= trial.truth) & (trial.truth <= upper))[mean >= BUSY_RIDERS].mean()
    remark = (
        f"{trial.city.name}: 90% intervals cover {covered:.1%}; first fit {first_fit:.0f} CPU s"
    )
    return results, remark + (f"; kept from an earlier run: {', '.join(kept)}" if kept else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rerun-peers", action="store_true", help="ignore the peers' kept results")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["lightgbm", "chronos"])
    options = parser.parse_args()
    with threadpool_limits(1):
        measured = [measure(trial, options.peers, options.rerun_peers) for trial in TRIALS]
    results, remarks = zip(*measured, strict=True)
    print(f"{'Error % (CPU s a day)':22}", *(f"{trial.city.name:>15}" for trial in TRIALS))
    for method in results[0]:
        print(f"{method:22}", *("{:7.2f} ({:5.1f})".format(*city[method]) for city in results))
    if "chronos" in options.peers:
        errors, costs = np.array(
            [np.divide(one["Tapshift"], one["Chronos-2"]) for one in results]
        ).T
        print(f"Over Chronos-2: error {errors.round(3)}, CPU {costs.round(3)}")
        print(f"Geometric mean of those errors: {np.exp(np.log(errors).mean()):.3f}")
    print(*remarks, sep="\n")


if __name__ == "__main__":
    main()
