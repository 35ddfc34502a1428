"""The folder's tables. docs/tools.md documents their columns, which other people rely on."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from tapshift.batch.forecasting.rows import unpacked
from tapshift.calendar import INSTANT, Calendar
from tapshift.incidents import Incident
from tapshift.places import Place
from tapshift.service.workspace import Workspace
from tapshift.store.database import Reader
from tapshift.store.extracts import read_month, read_month_marks, read_served
from tapshift.store.forecasts import read_issue
from tapshift.store.groupings import read_groupings
from tapshift.store.incidents import read_incidents
from tapshift.store.network import read_stops
from tapshift.store.stops import read_attributes

_TEXT, _RIDERS = pl.String(), pl.Float64()
_INCIDENTS = pl.Schema(
    {
        **dict.fromkeys(("id", "kind", "severity"), _TEXT),
        "day": pl.Date(),
        **dict.fromkeys(("since", "opened_at", "resolved_at"), INSTANT),
        **dict.fromkeys(("observed", "expected", "riders_affected"), _RIDERS),
        **dict.fromkeys(("summary", "resolution", "verdict", "measure"), _TEXT),
        **dict.fromkeys(("accepted", "found_afterwards"), pl.Boolean()),
    }
)
_INCIDENT_PLACES = pl.Schema(
    {
        **dict.fromkeys(("incident", "kind", "place", "direction"), _TEXT),
        **dict.fromkeys(("observed", "expected"), _RIDERS),
    }
)
_FORECASTS = pl.Schema(
    {
        "day": pl.Date(),
        "time": INSTANT,
        "minutes": pl.Int32(),
        "stop": _TEXT,
        **dict.fromkeys(("forecast", "lower", "upper", "mean"), _RIDERS),
        "origin": pl.Date(),
    }
)


@dataclass(frozen=True)
class Table:
    """One file. Its rows are read only if its `mark` has changed."""

    name: str
    mark: str
    rows: Callable[[], pl.DataFrame]


def tables(workspace: Workspace) -> Iterator[Table]:
    """Each mark is read before its rows, so a change between the two is written again."""
    calendar = workspace.history.calendar()

    def timed(read: Callable[..., pl.DataFrame], *arguments: object) -> pl.DataFrame:
        with workspace.database.read() as reader:
            rows = read(reader, *arguments)
        # Power BI and Excel know no zones.
        return rows.insert_column(2, calendar.wall_time(pl.col("time")).alias("local_time"))

    with workspace.database.read() as reader:
        months, issue = read_month_marks(reader), read_issue(reader)
        stops, incidents = _stops(reader), read_incidents(reader, hindsight=True)
    yield _small("stops", stops)
    yield _small("incidents", _incidents(incidents, calendar))
    yield _small("incident_places", _incident_places(incidents))
    yield Table("forecasts", repr(issue), partial(timed, _forecasts, calendar))
    days = _days(workspace)  # Read before the counts, so that none is called whole too soon.
    for month, mark in months.items():
        yield Table(f"counts/{month:%Y-%m}", mark, partial(timed, read_month, month))
    yield _small("days", days)


def _small(name: str, rows: pl.DataFrame) -> Table:
    return Table(name, hashlib.sha256(rows.write_csv().encode()).hexdigest(), lambda: rows)


def _stops(reader: Reader) -> pl.DataFrame:
    stops = read_groupings(reader).filter(kind="stop").select(stop="place")
    described = (
        read_stops(reader).frame.drop("station").with_columns(pl.col("lines").list.join("|"))
    )
    further = read_attributes(reader).filter(~pl.col("attribute").is_in(described.columns))
    further = further.pivot("attribute", index="stop", values="value", sort_columns=True)
    return stops.join(described, "stop", "left").join(further, "stop", "left").sort("stop")


def _days(workspace: Workspace) -> pl.DataFrame:
    calendar, whole = workspace.history.calendar(), workspace.whole_days().frame["day"]
    days = workspace.history.days().frame["day"]
    holidays = pl.Series("holiday", [calendar.holiday(day) for day in days], _TEXT)
    return pl.DataFrame([days, days.is_in(whole.implode()).alias("whole"), holidays])


def _incidents(incidents: list[Incident], calendar: Calendar) -> pl.DataFrame:
    rows = (
        one.model_dump(include=set(_INCIDENTS))
        | {"day": calendar.day_of(one.since), "verdict": one.verdict}
        for one in incidents
    )
    return pl.DataFrame(list(rows), _INCIDENTS)


def _incident_places(incidents: list[Incident]) -> pl.DataFrame:
    rows = [
        (incident.id, *Place.parse(one.stop), one.direction, one.observed, one.expected)
        for incident in incidents
        for one in incident.stops
    ]
    return pl.DataFrame(rows, _INCIDENT_PLACES, orient="row")


def _forecasts(reader: Reader, calendar: Calendar) -> pl.DataFrame:
    if not (issue := read_issue(reader)):
        return pl.DataFrame(schema=_FORECASTS)
    rows = unpacked(read_served(reader), issue.minutes, calendar)
    rows = rows.with_columns(minutes=issue.minutes).select(_FORECASTS.names())
    return rows.cast(_FORECASTS).sort("time", "stop")
