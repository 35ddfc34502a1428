"""The riders that each incident moved within a period."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from tapshift.batch.impact.diversion import Diversion
from tapshift.calendar import INSTANT, Calendar
from tapshift.grid import Grid
from tapshift.incidents import AffectedStop, Incident
from tapshift.periods import Period
from tapshift.places import NETWORK, UNASSIGNED, Place
from tapshift.wording import listed

_NAMES_SHOWN = 3
_JUDGING = timedelta(hours=2)  # A day's counts are judged within this of its end, in the next.
_SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "kind": pl.String(),
        "severity": pl.String(),
        "first_day": pl.Date(),
        "since": INSTANT,
        "resolved_at": INSTANT,
        "where": pl.String(),
        "riders": pl.Int64(),  # Observed less expected, in the period.
        "diverted": pl.Int64(),  # Those of them who went to places nearby.
        "in_part": pl.Boolean(),  # Whether it also ran outside the period.
        "data_fault": pl.Boolean(),  # Then the riders came, and were not counted.
        "late_upload": pl.Boolean(),  # A data fault whose riders were counted at a later time.
        "summary": pl.String(),
    }
)


def days_of(incident: Incident, calendar: Calendar) -> Period:
    until = max(incident.since, incident.updated_at - _JUDGING)
    return Period(calendar.day_of(incident.since), calendar.day_of(until))


def is_reported(incident: Incident) -> bool:
    """A shift counts again, by the day, riders that drops and surges have counted, and exits
    count those who entered elsewhere."""
    repeats = incident.traits.lasting or incident.measure == "exits"
    return not repeats and incident.verdict != "false-alarm"


def late_uploads(incidents: Iterable[Incident]) -> set[tuple[str, datetime]]:
    """Each place whose taps probably came late, and the time from which they went short."""
    stops = (one for incident in incidents for one in incident.stops if one.measure != "exits")
    return {(one.stop, one.late_since) for one in stops if one.late_since}


def losses(
    incidents: Iterable[Incident],
    uploads: Collection[tuple[str, datetime]],
    period: Period,
    observed: Grid,
    expected: Grid,
) -> pl.DataFrame:
    """Falls and then rises, the largest first. The grids of days reach as far beyond the period as
    the incidents do."""
    rows = []
    for whole in incidents:
        late = [one for one in whole.moved if _came_late(one, whole, uploads)]
        is_late = bool(late) and late == whole.moved
        incident = whole if is_late else _without(whole, late)
        share, gap = _share(incident, period, observed, expected), _gap(incident)
        if riders := round(share * gap.effect):
            told = incident.model_dump(include=set(_SCHEMA))
            figures = {"riders": riders, "diverted": round(share * gap.riders)}
            is_fault = is_late or incident.counts_are_wrong
            marks = {"in_part": share < 1, "data_fault": is_fault, "late_upload": is_late}
            first_day = observed.calendar.day_of(incident.since)
            rows.append(
                told | figures | marks | {"first_day": first_day, "where": _where(incident)}
            )
    return pl.DataFrame(rows, _SCHEMA).sort(pl.col("riders") > 0, -pl.col("riders").abs(), "since")


def _came_late(
    place: AffectedStop, incident: Incident, uploads: Collection[tuple[str, datetime]]
) -> bool:
    if place.direction == "up":
        return place.late_since is not None
    during = (stop for stop, since in uploads if incident.since <= since <= incident.updated_at)
    return place.stop in during


def _without(incident: Incident, places: Collection[AffectedStop]) -> Incident:
    rest = {
        "stops": tuple(one for one in incident.stops if one not in places),
        "observed": incident.observed - sum(one.observed for one in places),
        "expected": incident.expected - sum(one.expected for one in places),
    }
    return incident.model_copy(update=rest)


def _gap(incident: Incident) -> Diversion:
    nearby = [one for one in incident.stops if incident.kind == "drop" and one.measure != "exits"]
    rises = [one for one in nearby if one.direction == "up" and not one.late_since]
    gains = {one.stop: one.observed - one.expected for one in rises}
    return Diversion.of(incident.observed - incident.expected, gains)


def _share(incident: Incident, period: Period, observed: Grid, expected: Grid) -> float:
    """An incident that crosses the period's edge is split by its gap on each day. Its shares in
    consecutive reports then add up to one."""
    span, days = days_of(incident, observed.calendar), observed.intervals["day"]
    during = days.is_between(span.first, span.last).to_numpy()
    inside = days.is_between(period.first, period.last).to_numpy()[during]
    places = [stop.stop for stop in incident.moved] or [NETWORK]
    gaps = np.nansum((observed.at(places) - expected.at(places))[during], axis=1)
    weights = (gaps * np.sign(incident.observed - incident.expected)).clip(0)
    if not weights.any():
        return float(span.first in period)
    return float(weights[inside].sum() / weights.sum())


def _where(incident: Incident) -> str:
    if moved := incident.moved:
        stops = [one for one in moved if Place.parse(one.stop).kind == "stop"]
        return listed([one.name for one in stops or moved], _NAMES_SHOWN)
    named = incident.modes and UNASSIGNED not in incident.modes
    return f"The {listed(incident.modes)} network" if named else "The whole network"
