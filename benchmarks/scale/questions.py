"""How long each command and each route takes."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from statistics import median
from tempfile import TemporaryFile

import psutil

from benchmarks.scale.networks import STATION
from tapshift.service.catalogue import OPERATIONS
from tests.support.running import COMMAND

_OPERATIONS = {operation.name: operation for operation in OPERATIONS}
_NEW_TAPS = 100_000
_WORTH_REPEATING = 3  # Seconds.


@dataclass(frozen=True)
class Question:
    """An option may be a function of `ask`, to name something that an earlier question made."""

    command: str
    options: dict = field(default_factory=dict)
    remark: str = ""

    def __str__(self):
        return ", ".join(filter(None, (f"`{self.command}`", self.remark)))

    def values(self, ask):
        return {key: one(ask) if callable(one) else one for key, one in self.options.items()}


def _ago(days):
    return date.today() - timedelta(days=days)


def _newest(command, key, **options):
    return lambda ask: ask(command, options)[-1][key]


def _asked():
    week, station = {"from": _ago(8), "to": _ago(2)}, {"only": STATION}
    periods = {"baseline": f"{_ago(57)}..{_ago(30)}", "current": f"{_ago(29)}..{_ago(2)}"}
    incident = {"id": _newest("alerts", "id", stop=STATION, **week)}
    return [
        *map(Question, ("status", "loads", "coverage", "rejects", "kinds", "stops", "watches")),
        Question("counts", week, "a week by stop and hour"),
        Question("counts", {"by": "line", "every": "day"}, "everything by line and day"),
        Question("counts", {"by": "zone", "every": "month"}, "everything by zone and month"),
        Question("compare", periods, "four weeks against four"),
        Question("patterns", periods, "the same"),
        Question("impact", station | {"current": f"{_ago(8)}..{_ago(2)}"}),
        Question("now"),
        Question("forecast"),
        Question("forecast", {"by": "line", "days": 7, "every": "day"}, "a week's days by line"),
        Question("forecast", {"every": "month"}, "a year by month"),
        Question("forecast accuracy", station, "one stop"),
        Question("forecast accuracy", remark="every stop"),
        *map(Question, ("clusters", "cointegration", "backtest")),
        Question("replay", week, "a week"),
        Question("alerts", week, "a week not yet searched"),
        Question("alerts", week, "once searched"),
        Question("alerts show", incident),
        Question("alerts evidence", incident),
        Question("report", week, "a week"),
        Question("alerts mark", incident | {"as": "data-fault"}),
        Question("plans add", {"from": _ago(-3), "stop": STATION}),
        Question("plans"),
        Question("plans remove", {"id": _newest("plans", "id")}),
        Question("stops merge", {"old": "M1-06", "new": STATION}),
        Question("stops unmerge", {"old": "M1-06"}),
    ]


def _with_files(folder, layout):
    """The commands that name files, and so have no route."""
    taps, events = folder / "taps.csv", folder / "events.csv"
    start = datetime.now(UTC) - timedelta(days=1)
    stops = layout["stop"].sample(_NEW_TAPS, with_replacement=True, seed=1)
    rows = (f"new-{n},{start + timedelta(seconds=n / 10)},{stop}\n" for n, stop in enumerate(stops))
    taps.write_text("id,time,stop\n" + "".join(rows))
    games = (
        f"{_ago(days)} 19:00,{_ago(days)} 21:00,{STATION},game\n" for days in range(-90, 60, 7)
    )
    events.write_text("start,end,stops,type\n" + "".join(games))
    return [
        Question("export", {"file": folder / "all.parquet", "every": "day"}, "every stop's days"),
        Question("backup", {"file": folder / "copy.duckdb"}),
        Question("load", {"files": taps}, f"{_NEW_TAPS:,} more taps"),
        Question("unload", {"load": taps.name}, "the same"),
        Question("plans import", {"file": events}),
    ]


def _stored():
    """What only a service has worked out."""
    stored = {"stored": "true"}
    return [
        Question("forecast served", {"stop": STATION}),
        Question("forecast scores"),
        Question("clusters", stored, "stored"),
        Question("cointegration", stored | {"stop": STATION}, "stored"),
        Question("backtest", stored, "stored"),
    ]


def _chosen(questions, pattern):
    return [question for question in questions if re.search(pattern, str(question))]


def time_commands(database, layout, pattern):
    """Each command from a cold start, with no service running. CPU time includes its workers'."""

    def words(command, options, form):
        by_position = _OPERATIONS[command].arguments
        given = (
            value if name in by_position else f"--{name}={value}" for name, value in options.items()
        )
        return [*command.split(), *given, "--db", database, "--format", form]

    def ask(command, options):
        return json.loads(subprocess.check_output([*COMMAND, *words(command, options, "json")]))

    yield "`--help`", _timed(["--help"])
    for question in _chosen([*_asked(), *_with_files(database.parent, layout)], pattern):
        yield str(question), _timed(words(question.command, question.values(ask), "csv"))


def _timed(arguments):
    """Memory is sampled, since Linux starts a child's own record of its peak at its parent's."""
    started, spent, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with TemporaryFile("w+") as complaint:
        command = [*COMMAND, *map(str, arguments)]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=complaint)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        complaint.seek(0)
        assert process.returncode == 0, complaint.read()
    seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - spent
    return f"{seconds:5.1f} s {cpu:6.1f} CPU s {peak >> 20:>6,} MB"


def time_routes(service, pattern):
    """The median of three answers from each route, or the only one if it is slow or a change."""

    def answer(command, options):
        method = "POST" if _OPERATIONS[command].access == "write" else "GET"
        path = f"/v1/{command.replace(' ', '/')}"
        return service.http.request(method, path, params=options, timeout=None).raise_for_status()

    def until_whole(command, options):
        started = time.perf_counter()
        while "still being searched" in answer(command, options).headers.get("Tapshift-Notes", ""):
            pass
        return time.perf_counter() - started

    for question in _chosen([*_stored(), *_asked()], pattern):
        values = question.values(lambda *asked: answer(*asked).json())
        seconds = [until_whole(question.command, values)]
        if _OPERATIONS[question.command].access != "write" and seconds[0] < _WORTH_REPEATING:
            seconds += [until_whole(question.command, values) for _ in range(2)]
        yield f"Route of {question}", f"{median(seconds):5.2f} s"
