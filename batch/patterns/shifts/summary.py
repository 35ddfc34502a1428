"""A shift, told as an incident."""

from datetime import date
from math import exp, expm1

from tapshift.batch.patterns.shifts.moves import Shift
from tapshift.batch.patterns.shifts.watched import Watched
from tapshift.incidents import TRAITS, AffectedStop, Incident
from tapshift.places import Place, kind_of
from tapshift.wording import counted, listed, riders_changed

_NAMED = 3


def as_incident(shift: Shift, watched: Watched, day: date) -> Incident:
    """A place is expected to have changed as the typical one has."""
    stops = tuple(
        AffectedStop(
            stop=str(Place(kind_of(watched.watch.by), move.place)),
            name=move.name,
            direction=move.direction,
            detected_at=move.detected_at,
            observed=move.now,
            expected=round(move.before * exp(shift.typical_growth), 1),
        )
        for move in shift.moves
    )
    gaps = [abs(stop.observed - stop.expected) for stop in stops]
    news = sum(gap for gap, move in zip(gaps, shift.moves, strict=True) if not move.foretold)
    return Incident(
        id=shift.id,
        kind="shift",
        severity=TRAITS["shift"].severity(news, watched.usual_entries(day)),
        since=shift.since,
        opened_at=shift.opened_at,
        updated_at=watched.judged_at(day),
        summary=_summary(shift, watched),
        observed=sum(stop.observed for stop in stops),
        expected=round(sum(stop.expected for stop in stops), 1),
        riders_affected=round(sum(gaps), 1),
        stops=stops,
        watch=watched.name,
    )


def _summary(shift: Shift, watched: Watched) -> str:
    away = [move for move in shift.moves if not move.back]
    lead, by = away[0], watched.watch.by
    scope = "" if watched.watch.what() == "entries" else f" in {watched.watch.what()}"
    summary = (
        f"{lead.name} went {riders_changed(lead.before, lead.now)}, "
        f"against {expm1(shift.typical_growth):+z.0%} at the typical {by}."
    )
    summary += " It parted from the rest in much the same way a year ago." * lead.foretold
    if len(shift.moves) == 1:
        return f"Lasting change{scope}: {summary}"
    for direction, verb in (("down", "Worse"), ("up", "Better")):
        if names := [move.name for move in away if move.direction == direction]:
            summary += f" {verb} than typical: {listed(names, _NAMED)}."
    if back := [move.name for move in shift.moves if move.back]:
        summary += f" Back in line with the rest: {listed(back, _NAMED)}."
    return f"Lasting change{scope} at {counted(len(shift.moves), by)}: {summary}"
