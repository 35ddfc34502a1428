"""Every analysis over the whole span of every real city, checked for what is true of any answer.

Figures are finite and of a plausible size, parts add up to their whole, intervals hold their
forecast, and each sentence agrees with its numbers. It fails at the first that is not.
"""

import argparse
import json
import math
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from pytest import approx

from benchmarks.cities import CITIES, City
from tests.support.running import COMMAND

# A place that opens on a Sunday may carry this many times as much on its first Monday.
REACH = 4


def figures(document):
    if isinstance(document, dict | list):
        for part in document.values() if isinstance(document, dict) else document:
            yield from figures(part)
    elif isinstance(document, float):
        yield document


def number(text):
    return float(text.replace(",", ""))


def check_incident(incident, most_a_day):
    """`most_a_day` is the most riders that the network has had in one day."""
    summary, observed, expected = (incident[key] for key in ("summary", "observed", "expected"))
    times = [incident[key] for key in ("since", "opened_at", "updated_at")]
    since, opened, updated = map(datetime.fromisoformat, times)
    assert since < opened <= updated, incident
    days = 1 if incident["kind"] == "shift" else (updated - since).days + 1
    assert 0 <= min(observed, expected) <= max(observed, expected) <= 1.5 * most_a_day * days, (
        summary
    )
    if incident["kind"] == "shift":
        check_change(summary)
        return
    assert incident["riders_affected"] == approx(abs(observed - expected), abs=1), summary
    if incident["kind"] == "opening":
        assert expected == 0 and f": {observed:,.0f} riders by " in summary, summary
        return
    assert (observed > expected) == summary.startswith("Demand rose"), summary
    if told := re.search(r"([\d,]+) riders? against ([\d,]+) expected, ([\d,]+) (\w+)", summary):
        *numbers, word = told.groups()
        assert list(map(number, numbers)) == [observed, expected, abs(observed - expected)], summary
        assert word == ("more" if observed > expected else "fewer"), summary
    else:
        assert observed == 0 and f"none of the {expected:,.0f} riders" in summary, summary
    for stop in incident["stops"]:
        assert (stop["observed"] > stop["expected"]) == (stop["direction"] == "up"), (stop, summary)


def check_change(sentence):
    """Return its riders before and after."""
    told = re.search(r"from ([\d,]+) to ([\d,]+) riders a day(?: \(([+-][\d,]+)%\))?", sentence)
    before, after = number(told[1]), number(told[2])
    if told[3]:  # The riders are rounded, and the percentage is of those that were not.
        least, most = (after - 0.5) / (before + 0.5), (after + 0.5) / max(before - 0.5, 1e-9)
        assert 100 * least - 100.6 <= number(told[3]) <= 100 * most - 99.4, sentence
    return before, after


@dataclass(frozen=True)
class Sweep:
    """`run` takes a command's arguments and gives its JSON."""

    city: City
    counts: pl.DataFrame
    folder: Path
    run: Callable

    def ask(self, *arguments):
        answer = self.run(*arguments, "--db", self.folder / "city.duckdb", "--format", "json")
        assert all(map(math.isfinite, figures(answer))), arguments
        return answer

    @property
    def by(self):
        return "stop" if "stop" in self.counts.columns else "route"

    @cached_property
    def daily(self):
        """Riders by service day and place, summed here without Tapshift."""
        time = pl.col("time")
        is_daily = (self.counts["time"].dt.hour() == 0).all()
        day = (time if is_daily else time - timedelta(hours=3)).dt.date()
        return self.counts.group_by(day=day, place=self.by).agg(pl.sum("count"))

    @cached_property
    def days(self):
        return self.daily["day"].unique().sort().to_list()

    def every(self, steps):
        """So many days from the whole span, each with a week of counts before it."""
        days = self.days[8:-1]
        return sorted({days[round(n * (len(days) - 1) / max(steps - 1, 1))] for n in range(steps)})

    def load(self):
        self.counts.write_parquet(file := self.folder / "counts.parquet")
        loaded = self.ask("load", file, *self.city.load_arguments()[1:])
        assert loaded["entries"] == self.counts["count"].sum()
        stored = pl.DataFrame(self.ask("counts", "--by", "network", "--every", "day"))
        totals = self.daily.group_by("day").agg(pl.sum("count")).sort("day")["count"]
        assert stored["entries"].to_list() == totals.to_list()

    def replay(self, first=None):
        incidents = self.ask("replay", "--from", first or self.days[0], "--to", self.days[-1])
        busiest = self.daily.group_by("day").agg(pl.sum("count"))["count"].max()
        for incident in incidents:
            check_incident(incident, busiest)
        return incidents

    def forecast(self, day):
        def ahead(by):
            start = f"{day}T03:00"
            rows = pl.DataFrame(self.ask("forecast", "--start", start, "--hours", 72, "--by", by))
            ordered = pl.col("forecast").is_between("lower", "upper") & (pl.col("lower") >= 0)
            assert rows.select(ordered.all()).item(), (day, by)
            return rows

        places, network = ahead(self.by), ahead("network")
        sums = places.group_by("time").agg(pl.sum("mean")).join(network, "time")
        assert sums["mean"].to_list() == approx(sums["mean_right"].to_list(), rel=1e-4, abs=2)
        carried = self.daily.filter(pl.col("day") < day).group_by("place").agg(pl.max("count"))
        means = places.group_by(place=self.by).agg(pl.sum("mean") / 3).join(carried, "place")
        assert means.filter(pl.col("mean") > REACH * pl.col("count") + 10).is_empty(), day
        assert means["mean"].sum() <= 1.5 * carried["count"].sum(), day

    def compare(self, day):
        periods = self._periods(day)
        compared = self.ask("compare", *periods)
        total, places = (
            compared["total"],
            pl.DataFrame(compared["places"], infer_schema_length=None),
        )
        for period in ("baseline", "current"):
            days = [date.fromisoformat(day) for day in compared[f"{period}_days"]]
            mean = self.daily.filter(pl.col("day").is_in(days))["count"].sum() / len(days)
            assert [total[f"{period}_mean"], places[f"{period}_mean"].sum()] == approx([mean, mean])
        told = check_change(compared["summary"])
        assert told == approx((total["baseline_mean"], total["current_mean"]), abs=0.5)
        for place in compared["places"]:
            if place["difference_lower"] is not None:
                assert place["difference_lower"] <= place["difference"] <= place["difference_upper"]

    def patterns(self, day):
        found = self.ask("patterns", *self._periods(day))
        for mover in found["movers"]:
            riders = mover["baseline_riders"], mover["current_riders"]
            assert check_change(mover["sentence"]) == approx(riders, abs=0.5), mover
            assert 0 <= mover["p_value"] <= 1
        for pattern in found["patterns"]:
            for period in ("baseline", "current"):
                assert 0 <= pattern[f"{period}_support"] <= len(found[f"{period}_days"])

    def clusters(self, day):
        found = self.ask("clusters", "--to", day)
        members = [stop for cluster in found["clusters"] for stop in cluster["members"]]
        assert len(members) == len(set(members)) == sum(one["size"] for one in found["clusters"])
        assert all(one["representative"] in one["members"] for one in found["clusters"])
        assert found["k"] == len(found["clusters"])

    def backtest(self):
        errors = self.ask("backtest", "--days", 2)["network"]
        assert {one["method"] for one in errors} == {"paper", "auto", "seasonal naive"}
        assert all(0 < one["error_percent"] < 100 for one in errors), errors

    def _periods(self, day):
        """The weeks of data before a day, and those from it on."""
        before, after = [one for one in self.days if one < day], [x for x in self.days if x >= day]
        periods = f"{before[-28:][0]}..{before[-1]}", f"{after[0]}..{after[:28][-1]}"
        return (
            "--baseline",
            periods[0],
            "--current",
            periods[1],
            "--by",
            self.by,
            "--day-type",
            "all",
        )


def command(*arguments):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def whole(city, steps):
    with TemporaryDirectory() as name:
        sweep = Sweep(city, city.counts(), Path(name), command)
        sweep.load()
        incidents = sweep.replay()
        for day in sweep.every(steps):
            sweep.forecast(day)
            sweep.compare(day)
            sweep.patterns(day)
        if sweep.by == "route":  # Clusters are of stops, so routes have to be loaded as those.
            (folder := Path(name, "as stops")).mkdir()
            sweep = Sweep(city, city.counts().rename({"route": "stop"}), folder, command)
            sweep.load()
        for day in sweep.every(steps)[1:]:
            sweep.clusters(day)
        sweep.backtest()
    return f"{len(sweep.days):,} days and {len(incidents):,} incidents"


def main():
    cities = {city.name: city for city in CITIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cities", nargs="*", choices=cities, default=cities)
    parser.add_argument("--steps", type=int, default=8, help="days to forecast and compare from")
    options = parser.parse_args()
    for name in options.cities:
        began = time.perf_counter()
        checked = whole(cities[name], options.steps)
        print(f"{name}: {checked} are sound ({time.perf_counter() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
