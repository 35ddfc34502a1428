"""Observed and expected riders around an incident, by the baseline that it was judged by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from tapshift.arrays import Values
from tapshift.calendar import DAY_MINUTES, INSTANT
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.places import NETWORK, UNASSIGNED, Place
from tapshift.service.operations.alerts import IncidentOptions, incident_named
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.stream.detection.baselines import Baselines

_MARGIN = timedelta(hours=3)
_LONGEST_BY_INTERVAL = timedelta(days=2)
_MARGIN_DAYS = timedelta(days=14)
_LONGEST_DAYS = timedelta(days=90)
_MOST_STOPS = 50
_SCHEMA = pl.Schema(
    {"time": INSTANT, "stop": pl.String(), "observed": pl.Float64(), "expected": pl.Float64()}
)


def evidence(workspace: Workspace, options: IncidentOptions) -> Report:
    incident = incident_named(workspace, options.id)
    history, stops = workspace.history, incident.stops[:_MOST_STOPS]
    minutes = history.days().minutes(history.calendar().day_of(incident.since))
    if incident.traits.lasting or incident.updated_at - incident.since > _LONGEST_BY_INTERVAL:
        minutes = DAY_MINUTES
    # Looking far back must not push today's work out of the shared cache.
    recent = workspace.clock.now() - incident.updated_at < _LONGEST_BY_INTERVAL
    baselines = workspace.baselines
    if incident.accepted or incident.found_afterwards or not recent:
        # The past keeps what was expected then.
        since = incident.resolved_at if incident.accepted else None
        baselines = Baselines(
            history, workspace.database, unaccepted_from=since, hindsight=incident.found_afterwards
        )
    main = _main_places(incident)
    places = list(dict.fromkeys([*main, *(stop.stop for stop in stops)]))
    series = _by_day if minutes == DAY_MINUTES else _by_interval
    exits = [stop.stop for stop in stops if stop.measure == "exits"]
    exits = places if incident.measure == "exits" else [one for one in exits if one not in main]
    entries = [place for place in places if place not in exits]
    measures = (baselines, entries), (baselines.exits, exits)
    parts = (part for own, at in measures if at for part in series(own, incident, at))
    rows = pl.concat([pl.DataFrame(schema=_SCHEMA), *parts])
    ended = pl.col("time") <= pl.lit(workspace.clock.now() - timedelta(minutes=minutes)).cast(
        INSTANT
    )
    rows = rows.filter(ended)

    total = (
        rows.filter(pl.col("stop").is_in(main))
        .group_by("time")
        .agg(
            observed=pl.when(pl.col("observed").is_not_null().any()).then(pl.sum("observed")),
            expected=pl.sum("expected").round(1),
        )
        .sort("time")
    )
    rows = rows.with_columns(pl.col("expected").round(1))
    document = {
        **incident.model_dump(include={"id", "kind", "since", "resolved_at", "measure"}),
        "minutes": minutes,
        "series": total,
        "stops": [
            stop.model_dump(include={"stop", "name", "direction", "measure"})
            | {"series": rows.filter(stop=stop.stop).drop("stop")}
            for stop in stops
        ],
    }
    table = total.with_columns(pl.col("observed", "expected").round().cast(pl.Int64))
    return Report(total, document, [Block(sentences=[incident.summary], table=table)])


def _main_places(incident: Incident) -> list[str]:
    """Those whose sum tells the story: not where riders went, nor routes beside their stops."""
    moved = [stop.stop for stop in incident.moved if stop.measure in (incident.measure, "both")]
    named = UNASSIGNED not in incident.modes
    modes = [str(Place("mode", mode)) for mode in incident.modes if named]
    return (
        [place for place in moved if Place.parse(place).kind == "stop"]
        or moved
        or modes
        or [NETWORK]
    )


def _by_interval(
    baselines: Baselines, incident: Incident, places: list[str]
) -> Iterator[pl.DataFrame]:
    calendar = baselines.history.calendar()
    start, end = incident.since - _MARGIN, incident.updated_at + _MARGIN * (not incident.accepted)
    for day in Period(calendar.day_of(start), calendar.day_of(end)).days():
        baseline = baselines.of(day)
        edges = baseline.edges if baseline else ()
        rows = [row for row in range(len(edges) - 1) if start < edges[row + 1] <= end]
        if not (baseline and rows):
            continue
        span = edges[rows[0]], edges[rows[-1] + 1]
        heard = baselines.history.heard(baseline.kinds, baseline.minutes, *span, baseline.measure)
        observed, expected = heard.at(places).copy(), np.zeros((len(rows), len(places)))
        for group in baseline.watched:
            usual = replace(heard, stops=group.places, values=group.each.expected[rows].astype("f"))
            expected += usual.at(places)
            concerned = set(group.modes) <= set(incident.modes or group.modes)
            if incident.traits.whole_modes and concerned and group.aspect == incident.measure:
                observed[:, 0] += list(map(group.heard, heard.at(group.places), usual.values))
                expected[:, 0] += group.whole.expected[rows, 0]
        yield _rows(heard.intervals["time"], places, observed, expected)


def _by_day(baselines: Baselines, incident: Incident, places: list[str]) -> Iterator[pl.DataFrame]:
    """The baseline follows a lasting change, so that is held against the forecast as it began."""
    history, calendar = baselines.history, baselines.history.calendar()
    days, began = history.days(), calendar.day_of(incident.since)
    if not days or began <= days.first:
        return
    first = max(began - _MARGIN_DAYS, days.first + timedelta(days=1))
    last = min(
        calendar.day_of(incident.updated_at) + _MARGIN_DAYS * (not incident.accepted),
        began + _LONGEST_DAYS,
    )
    period = Period(first, max(min(last, days.last), began))
    basis = baselines.basis(period.last)
    daily = period.days()[: (began - first).days] if incident.traits.lasting else period.days()
    expectations = baselines.expectations(basis, daily)
    if incident.traits.lasting:
        then = basis.on(began)
        expectations.append(then.past().expect(then.start, calendar.end_of(period.last)))
    kinds, hierarchy = sorted({Place.parse(place).kind for place in places}), basis.hierarchy
    for kind in kinds:
        if (kind == "category" or kind.startswith("@")) and not hierarchy.places(kind):
            before = Period(began - _MARGIN_DAYS, began - timedelta(days=1))
            hierarchy = hierarchy.with_kind(kind, history.members(kind, before))
    expected = np.vstack([one.at(places, hierarchy).by_day() for one in expectations])
    span = calendar.start_of(first), calendar.end_of(period.last)
    grid = history.grid(kinds, DAY_MINUTES, *span, baselines.measure)
    yield _rows(grid.intervals["time"], places, grid.at(places), expected)


def _rows(
    times: pl.Series, places: Sequence[str], observed: Values, expected: Values
) -> pl.DataFrame:
    row, column = np.indices(observed.shape).reshape(2, -1)
    figures = (part.ravel().astype(np.float64) for part in (observed, expected))
    columns = times.gather(row), pl.Series(places).gather(column), *figures
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA, nan_to_null=True)
