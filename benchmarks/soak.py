"""Half a simulated year through Kafka and a real service, with faults along the way.

The service runs on a clock that this script moves. It checks that totals equal an independent
count and that each staged closure is one incident, and prints memory and file size as it goes.
"""

import argparse
import re
import shutil
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil
from tenacity import RetryError

from tapshift.calendar import Calendar
from tapshift.service.cli.terminal import start_logging
from tapshift.service.jobs.upkeep import UpkeepJob
from tapshift.service.rendering import with_local_times
from tapshift.service.running import serve
from tapshift.service.simulator.demand import Disruption, Simulation
from tapshift.settings import read_settings
from tests.support.broker import Broker
from tests.support.needs import eventually
from tests.support.running import Service
from tests.support.topics import producer

CALENDAR = Calendar("Europe/Lisbon")
FIRST_DAY = date(2025, 9, 1)  # The clocks change on the way.
STEP = timedelta(hours=12)
LATE_SHARE, REPEATED_SHARE = 0.003, 0.02
PARTITIONS = 3
UPKEEP_SECONDS = 3
SETTINGS = f"""
timezone = "{CALENDAR.timezone}"
port = 0
future_minutes = {STEP // timedelta(minutes=1) + 10}  # Taps are sent, and then the clock moves.
remember_ids_days = 7
keep_fine_months = 1
"""


@dataclass
class FileClock:
    path: Path

    def now(self):
        return datetime.fromisoformat(self.path.read_text())

    def set(self, time):
        draft = self.path.with_suffix(".next")
        draft.write_text(time.astimezone(UTC).isoformat())
        draft.replace(self.path)


class Soak:
    def __init__(self, folder, disk, broker, days, seed):
        self.folder, self.disk, self.broker, self.days = folder, disk, broker, days
        self.random = np.random.default_rng(seed)
        self.simulation = staged_town(days, seed)
        self.topic, self.sender = broker.create_topic(PARTITIONS), producer(broker)
        self.clock = FileClock(folder / "clock")
        self.database = disk / "soak.duckdb"
        self.truth, self.faults = Counter(), Counter()
        self.held_back, self.sent, self.resident = [], 0, []
        source = f'kafka = "{broker.bootstrap}"\ntopic = "{self.topic}"\ndb = "{self.database}"'
        (folder / "settings.toml").write_text(SETTINGS + source)

    def start_service(self):
        log = self.folder / f"service-{self.faults['SIGKILL']}.log"
        command = [sys.executable, "-m", __spec__.name, "--serve"]
        self.service = Service([self.folder], log, command=command)

    def run(self):
        now = CALENDAR.start_of(FIRST_DAY)
        self.clock.set(now)
        self.start_service()
        try:
            for step in range(1, self.days * (timedelta(days=1) // STEP) + 1):
                # The last third runs undisturbed, so that a leak would have time to show.
                with self.fault(step * STEP < timedelta(days=self.days * 2 / 3)):
                    self.send(now, now := now + STEP)
                    self.clock.set(now)
                self.wait_until_counted(now)
                self.resident.append(psutil.Process(self.service.process.pid).memory_info().rss)
                if not step * STEP % timedelta(days=2):
                    self.wait_for_detector(now)
                if not step * STEP % timedelta(days=10):
                    self.report(step * STEP)
            self.send(now, now)
            self.clock.set(now := now + timedelta(minutes=1))
            self.wait_for_detector(now)
            return self.verdict()
        finally:
            self.service.stop()

    def send(self, start, end):
        """This step's taps, some twice and some held back, and those held back last time."""
        taps = self.simulation.taps(start, max(end, start + timedelta(seconds=1)))
        taps = taps.filter(pl.col("time") < end)
        self.truth.update(
            ((time.astimezone(CALENDAR.zone) - timedelta(hours=3)).date(), stop, action)
            for time, stop, action in taps.select("time", "stop", "action").rows()
        )
        lines = with_local_times(taps, CALENDAR.timezone).write_ndjson().encode().splitlines()
        due, self.held_back = [(line, start) for line in self.held_back], []
        for line, time, chance in zip(
            lines, taps["time"], self.random.random(len(lines)), strict=True
        ):
            if chance < LATE_SHARE + REPEATED_SHARE:
                self.held_back.append(line)
            if chance >= LATE_SHARE:
                due.append((line, time))
        for number, (line, arrival) in enumerate(due):
            stamp = int(arrival.timestamp() * 1000) + 5000
            self.sender.produce(self.topic, line, partition=number % PARTITIONS, timestamp=stamp)
        assert self.sender.flush(120) == 0
        self.sent += len(due)

    @contextmanager
    def fault(self, allowed):
        kinds = ["SIGKILL", "broker restart", "killed workers", "full disk"]
        kind = self.random.choice(kinds) if allowed and self.random.random() < 0.2 else None
        if kind == "full disk" and self.disk == self.folder:
            kind = None
        if kind == "full disk":
            self.fill_disk()
        yield
        self.faults.update([str(kind)] if kind else [])
        if kind == "full disk":
            eventually(
                lambda: self.fill_disk() or self.service.http.get("/readyz").status_code == 503
            )
            (self.disk / "ballast").unlink()
        elif kind == "broker restart":
            self.broker.kill()
            self.broker.start()
        elif kind:
            workers = psutil.Process(self.service.process.pid).children()
            if kind == "SIGKILL":
                self.service.kill()
                self.start_service()
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    if "resource_tracker" not in " ".join(worker.cmdline()):
                        worker.kill()

    def fill_disk(self):
        """The service may take the last blocks first, or free some by a checkpoint."""
        with suppress(OSError), (self.disk / "ballast").open("ab") as ballast:
            ballast.write(bytes(shutil.disk_usage(self.disk).free))

    def wait_until_counted(self, now):
        def counted():
            answer = self.service.http.get("/v1/now")
            as_of = answer.is_success and answer.json()["as_of"]
            learning = answer.is_success and answer.json()["learning"]
            return learning or (as_of and now - datetime.fromisoformat(as_of) < STEP / 2)

        eventually(counted, 180)

    def wait_for_detector(self, now):
        """Days pass in seconds here, and it judges no more than the last seven."""

        def has_run():
            metrics = self.service.http.get("/metrics").text
            last = re.search(r'job_last_success\S*"detection"} (\S+)', metrics)
            return float(last[1]) >= now.timestamp()

        eventually(has_run, 180)

    def report(self, elapsed):
        """Memory swings with the job that is running, so one reading would say little."""
        least, usual, most = np.percentile(self.resident, [0, 50, 100]) / 2**20
        self.resident.clear()
        size = sum(file.stat().st_size for file in self.disk.glob("soak.duckdb*"))
        print(
            f"to day {elapsed.days:>3}: median {usual:.0f} MB resident ({least:.0f} to {most:.0f}),"
            f" {size / 2**20:.1f} MB stored",
            flush=True,
        )

    def counted(self):
        return +Counter(
            {
                (date.fromisoformat(row["time"][:10]), row["stop"], action): row[column]
                for row in self.service.get("/v1/counts", every="day")
                for action, column in (("entry", "entries"), ("exit", "exits"))
            }
        )

    def account(self):
        """What became of every message, so that a total that falls short has a cause."""
        status = self.service.get("/v1/status")
        (source,) = status["sources"]
        sums = {name: source[name] for name in ("counted", "repeated", "ignored", "rejected")}
        sums["deleted by the broker"] = sum(gap["missed"] for gap in status["gaps"])
        return {"sent": self.sent, **sums, "unexplained": self.sent - sum(sums.values())}

    def verdict(self):
        with suppress(RetryError):
            eventually(lambda: self.account()["unexplained"] == 0, 180)
        print(f"messages: {self.account()}")
        print(self.service.http.get("/v1/status?format=table").text)
        exact = self.counted() == self.truth
        incidents = self.service.get("/v1/alerts")
        closures = self.simulation.disruptions
        raised = [incidents_about(closure, incidents) for closure in closures]
        print(f"faults: {dict(self.faults)}")
        print(f"{self.truth.total():,} taps; by stop and day: {'exact' if exact else 'WRONG'}")
        print(f"{len(raised)} closures, by their number of incidents: {dict(Counter(raised))}")
        print("missed:", [one for one, n in zip(closures, raised, strict=True) if not n])
        others = [one for one in incidents if not any(incidents_about(c, [one]) for c in closures)]
        print("other incidents:", *((one["since"], one["summary"]) for one in others), sep="\n  ")
        logs = "".join(log.read_text() for log in sorted(self.folder.glob("service-*.log")))
        errors = Counter(line.partition(" ERROR ")[2][:90] for line in logs.splitlines())
        print(
            "errors logged:", *(f"{n} x {text}" for text, n in errors.items() if text), sep="\n  "
        )
        return exact and set(raised) <= {1}


def staged_town(days, seed):
    """A town in which a busy station closes for two hours every third day, from its third week."""
    town = Simulation(CALENDAR, stops=40, riders_a_day=20_000, seed=seed)
    busy = town.layout.top_k(5, by="share")["stop"]
    starts = [
        CALENDAR.start_of(FIRST_DAY + timedelta(day)) + timedelta(hours=11)
        for day in range(15, days, 3)
    ]
    closures = [
        Disruption([busy[number % len(busy)]], 0, start, start + timedelta(hours=2))
        for number, start in enumerate(starts)
    ]
    return replace(town, disruptions=closures)


def incidents_about(closure, incidents):
    return sum(
        stop["stop"] in closure.stops
        and stop["direction"] == "down"
        and closure.start < datetime.fromisoformat(stop["detected_at"]) <= closure.end
        for incident in incidents
        for stop in incident["stops"]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=180)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--small-disk", type=Path, help="an empty file system of under 1 GB to fill"
    )
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        start_logging()
        # Beats go by the real clock, on which its usual one would come once in a hundred days.
        UpkeepJob.every_seconds = UPKEEP_SECONDS
        settings = read_settings(options.serve / "settings.toml")
        return serve(settings.db, settings, FileClock(options.serve / "clock"))
    if options.small_disk and shutil.disk_usage(options.small_disk).total > 2**30:
        parser.error("--small-disk will be filled, so it must hold under 1 GB")
    with TemporaryDirectory() as name, Broker(Path(name)) as broker:
        disk = options.small_disk or Path(name)
        sys.exit(not Soak(Path(name), disk, broker, options.days, options.seed).run())


if __name__ == "__main__":
    main()
