"""How long each command and each route takes."""

import subprocess
import time
from datetime import date, timedelta
from statistics import median

from tests.support.running import COMMAND


def _periods():
    end = date.today() - timedelta(days=2)
    days = [end - timedelta(days=offset) for offset in (55, 28, 27, 0)]
    return {"baseline": f"{days[0]}..{days[1]}", "current": f"{days[2]}..{days[3]}"}


def time_commands(database):
    """Seconds for each command, with no service running."""
    week = ["--from", date.today() - timedelta(days=8), "--to", date.today() - timedelta(days=2)]
    periods = [word for name, period in _periods().items() for word in (f"--{name}", period)]
    commands = {
        "status": [],
        "stops": [],
        "counts (a week, by stop and hour)": week,
        "counts (everything, by line and day)": ["--by", "line", "--every", "day"],
        "compare": periods,
        "patterns": periods,
        "impact": ["--only", "M1-05", "--current", _periods()["current"]],
        "report (a week)": week,
        "forecast": [],
        "clusters": [],
        "cointegration": [],
        "backtest": [],
        "replay (a week)": week,
        "alerts": [],
    }
    yield "--help", _timed(["--help"])
    for name, options in commands.items():
        yield name, _timed([name.split()[0], "--db", database, "--format", "csv", *options])


def _timed(arguments):
    started = time.perf_counter()
    command = [*COMMAND, *map(str, arguments)]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return f"{time.perf_counter() - started:.2f} s"


def time_routes(service):
    """The median of three answers from each route that the page asks."""
    stored = {"stored": "true"}
    routes = {
        "now": {},
        "status": {},
        "alerts": {},
        "stops": {},
        "compare": _periods(),
        "patterns": _periods(),
        "impact": {"only": "M1-05", "current": _periods()["current"]},
        "watches": {},
        "forecast/served": {"stop": "M1-05"},
        "forecast/scores": {},
        "clusters": stored,
        "cointegration": stored | {"stop": "M1-05"},
        "backtest": stored,
    }
    for route, parameters in routes.items():
        answers = [service.http.get(f"/v1/{route}", params=parameters) for _ in range(3)]
        seconds = median(answer.raise_for_status().elapsed.total_seconds() for answer in answers)
        yield f"GET /v1/{route}", f"{seconds:.2f} s"
