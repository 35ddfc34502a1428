"""Every operation, by name. The command line and the HTTP API are both built from this list.

An operation is a function `(workspace, options) -> Report` whose `options` is a `Section`. It is
named here as text, so that a command imports only what it runs.
"""
# ruff: noqa: E501

from dataclasses import dataclass
from typing import Literal

# read: GET. write: POST. local: names files on this machine, so the command line alone may run it.
Access = Literal["read", "write", "local"]


@dataclass(frozen=True)
class Operation:
    name: str  # Two words make a subcommand: `alerts test` is `/v1/alerts/test`.
    target: str  # `module:function`, within `tapshift.service.operations`.
    summary: str
    access: Access = "read"
    arguments: tuple[str, ...] = ()  # Options that the command line takes by position.
    creates_database: bool = False
    parallel: bool = False  # Whether it can spread its work over workers.


# fmt: off
OPERATIONS = (
    Operation("load", "load:load", "Load files of validations or interval counts.", "local", ("files",), creates_database=True, parallel=True),
    Operation("loads", "loads:loads", "List each load and live source, with its riders and days."),
    Operation("unload", "loads:remove", "Remove a load, or a span of a live source.", "write", ("load",)),
    Operation("coverage", "coverage:coverage", "List the days that are whole, partial or missing."),
    Operation("status", "sources:status", "Show what each source has sent, and how fresh it is."),
    Operation("rejects", "sources:rejects", "List rejected records, with reason and position."),
    Operation("rejects retry", "sources:retry", "Read rejected Kafka positions again.", "write"),
    Operation("stops", "stops:stops", "List the stops, with their names, places and lines."),
    Operation("stops merge", "stops:merge", "Join a renumbered or respelt stop to its history.", "write", ("old", "new")),
    Operation("stops unmerge", "stops:unmerge", "Undo the merging of a stop.", "write", ("old",)),
    Operation("kinds", "kinds:kinds", "List the kinds of place that riders can be split by."),
    Operation("counts", "counts:counts", "Print entries and exits by place, from quarter hours to months."),
    Operation("export", "export:export", "Write counts as CSV, Parquet or TIDES.", "local", ("file",)),
    Operation("compare", "compare:compare", "Describe how demand differs between two periods."),
    Operation("patterns", "patterns:patterns", "Find the orders of demand that broke between two periods.", parallel=True),
    Operation("impact", "impact:impact", "Estimate what a closure or another change did to ridership."),
    Operation("report", "report:report", "Write the ridership report of a week, a month or any span.", "local"),
    Operation("watches", "watches:watches", "Show what the service's watches have found, and when."),
    Operation("forecast", "forecast:forecast", "Forecast riders by stop, route or line, up to two years ahead.", parallel=True),
    Operation("forecast accuracy", "accuracy:accuracy", "Show each place's error on past days, by how far ahead."),
    Operation("forecast served", "served:served", "Show the service's stored forecasts beside what happened."),
    Operation("forecast scores", "served:scores", "Show the error and coverage of the stored forecasts."),
    Operation("clusters", "clusters:clusters", "Group stops by the rhythm of their demand."),
    Operation("cointegration", "cointegration:cointegration", "Relate each stop to its cluster's representative."),
    Operation("backtest", "backtest:backtest", "Score the forecasting models on past days.", parallel=True),
    Operation("now", "now:now", "Show today's demand against what was expected."),
    Operation("alerts", "alerts:alerts", "List incidents."),
    Operation("alerts show", "alerts:show", "Show an incident's stops, history and deliveries.", "read", ("id",)),
    Operation("alerts evidence", "evidence:evidence", "Show observed and expected riders around an incident.", "read", ("id",)),
    Operation("alerts ack", "alerts:acknowledge", "Acknowledge an incident.", "write", ("id",)),
    Operation("alerts accept", "alerts:accept", "Close an incident by accepting it as the new normal.", "write", ("id",)),
    Operation("alerts mark", "alerts:mark", "Mark an incident as a false alarm or a data fault.", "write", ("id",)),
    Operation("alerts test", "delivery:try_targets", "Send a test message to each delivery target.", "write", creates_database=True),
    Operation("replay", "replay:replay", "Show the incidents that past days would have raised."),
    Operation("plans", "plans:plans", "List planned closures and special days."),
    Operation("plans add", "plans:add", "Add a planned closure or a special day.", "write"),
    Operation("plans import", "plans_import:import_plans", "Import a calendar of events and closures, or update it.", "local", ("file",)),
    Operation("plans remove", "plans:remove", "Remove a planned closure or a special day.", "write", ("id",)),
    Operation("backup", "backup:backup", "Write a consistent copy of the database.", "local", ("file",)),
)
# fmt: on
