"""Observed and expected riders around an incident."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl

from tapshift.batch.forecasting.direct import HISTORY_DAYS, expected_riders
from tapshift.calendar import DAY_MINUTES, INSTANT
from tapshift.grid import Grid
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.detection.counts import aligned, read_grid
from tapshift.service.detection.outlooks import Outlooks, interval_minutes, shared_outlooks
from tapshift.service.detection.places import POOLS, is_pool
from tapshift.service.detection.schedule import data_ends
from tapshift.service.operations.alerts import IncidentOptions
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.store.incidents import read_incident
from tapshift.stream.detection.outlook import Values

_WHOLE = ""  # Stands for the network, or for the modes that an incident is about.
_MARGIN = timedelta(hours=3)
_LONGEST_BY_INTERVAL = timedelta(days=2)
_MARGIN_DAYS = timedelta(days=14)
_LONGEST_DAYS = timedelta(days=90)
_MOST_STOPS = 50
_SCHEMA = pl.Schema(
    {"time": INSTANT, "stop": pl.String(), "observed": pl.Float64(), "expected": pl.Float64()}
)


def evidence(workspace: Workspace, options: IncidentOptions) -> Report:
    with workspace.database.read() as reader:
        incident = read_incident(reader, options.id)
    days, calendar = workspace.history.days(), workspace.history.calendar()
    minutes = interval_minutes(days, calendar.day_of(incident.since))
    lasted = (incident.resolved_at or incident.updated_at) - incident.since
    if incident.kind == "shift" or lasted > _LONGEST_BY_INTERVAL:
        minutes = DAY_MINUTES
    stops = incident.stops[:_MOST_STOPS]
    places = [_WHOLE, *dict.fromkeys(stop.stop for stop in stops)]
    series = _by_day if minutes == DAY_MINUTES else _by_interval
    rows = pl.concat([pl.DataFrame(schema=_SCHEMA), *series(workspace, incident, places)])

    main = _main_places(incident)
    total = (
        rows.filter(pl.col("stop").is_in(main))
        .group_by("time")
        .agg(
            observed=pl.when(pl.col("observed").is_not_null().any()).then(pl.sum("observed")),
            expected=pl.sum("expected").round(1),
        )
        .sort("time")
    )
    document = {
        **incident.model_dump(include={"id", "kind", "since", "resolved_at"}),
        "minutes": minutes,
        "series": total,
        "stops": [
            stop.model_dump(include={"stop", "name", "direction"})
            | {"series": rows.filter(stop=stop.stop).drop("stop")}
            for stop in stops
        ],
    }
    table = total.with_columns(pl.col("observed", "expected").round().cast(pl.Int64))
    return Report(total, document, [Block(sentences=[incident.summary], table=table)])


def _main_places(incident: Incident) -> list[str]:
    """Those whose sum tells the story: not where riders went, nor routes beside their stops."""
    if incident.kind in ("network", "feed") or not incident.stops:
        return [_WHOLE]
    direction = {"drop": "down", "surge": "up"}.get(incident.kind, incident.stops[0].direction)
    moved = [stop.stop for stop in incident.stops if stop.direction == direction]
    return [place for place in moved if not is_pool(place)] or moved


def _by_interval(
    workspace: Workspace, incident: Incident, places: list[str]
) -> Iterator[pl.DataFrame]:
    """Against the very outlooks that the detector judged by."""
    history, now = workspace.history, workspace.clock.now()
    calendar, days = history.calendar(), history.days()
    start = incident.since - _MARGIN
    end = min((incident.resolved_at or incident.updated_at) + _MARGIN, now)
    # Looking far back must not push today's work out of the shared store.
    recent = now - start < _LONGEST_BY_INTERVAL
    outlooks = shared_outlooks(workspace) if recent else Outlooks()
    for day in Period(calendar.day_of(start), calendar.day_of(end)).days():
        if not (outlook := outlooks.of(workspace, days, day)):
            continue
        edges = outlook.edges
        rows = [row for row in range(len(edges) - 1) if start < edges[row + 1] <= end]
        if not rows:
            continue
        grid = read_grid(
            history, outlook.pools, outlook.minutes, edges[rows[0]], edges[rows[-1] + 1]
        )
        observed = aligned(grid.values, grid.stops, places)
        expected = np.zeros((len(rows), len(places)))
        for lane in outlook.lanes:
            expected += aligned(lane.each.expected[rows], lane.places, places)
            if not incident.modes or set(lane.modes) <= set(incident.modes):
                observed[:, 0] += aligned(grid.values, grid.stops, lane.places) @ lane.counted
                expected[:, 0] += lane.whole.expected[rows, 0]
        yield _rows(grid, places, observed, expected)


def _by_day(workspace: Workspace, incident: Incident, places: list[str]) -> Iterator[pl.DataFrame]:
    """Against a forecast from before the incident began."""
    history, calendar = workspace.history, workspace.history.calendar()
    days = history.days()
    began = calendar.day_of(incident.since)
    before = days["day"].filter(days["day"] < began)
    if before.is_empty():
        return
    first: date = max(began - _MARGIN_DAYS, before[len(before) // 2] + timedelta(days=1))
    last = calendar.day_of(incident.resolved_at or incident.updated_at) + _MARGIN_DAYS
    start = calendar.start_of(first)
    end = min(calendar.end_of(min(last, began + _LONGEST_DAYS)), data_ends(days, calendar))
    end = max(calendar.start_of(calendar.day_of(end)), calendar.end_of(began))
    pools = POOLS if any(map(is_pool, places)) else ()
    grid = read_grid(history, pools, DAY_MINUTES, start - timedelta(days=HISTORY_DAYS), end)
    values = aligned(grid.values, grid.stops, places)
    values[:, 0] = grid.values @ np.array([not is_pool(place) for place in grid.stops])
    values[~grid.intervals["day"].is_in(days["day"].to_list()).to_numpy()] = np.nan
    chosen = Grid(grid.intervals, tuple(places), values, DAY_MINUTES, calendar)
    shown = chosen.between(start, None)
    yield _rows(shown, places, shown.values, expected_riders(chosen, start, end).values)


def _rows(grid: Grid, places: list[str], observed: Values, expected: Values) -> pl.DataFrame:
    row, column = np.indices(observed.shape).reshape(2, -1)
    figures = (part.ravel().astype(np.float64).round(1) for part in (observed, expected))
    columns = grid.intervals["time"].gather(row), pl.Series(places).gather(column), *figures
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA, nan_to_null=True)
