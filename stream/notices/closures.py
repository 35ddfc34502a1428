"""The closures that the agency announces, kept as plans."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from tapshift.calendar import Calendar
from tapshift.incidents import Incident
from tapshift.notices import Notice
from tapshift.places import Place
from tapshift.plans import Plan

_SOURCE = "service alerts#"
_OPEN_ENDED = "-open"  # Ends the id of a plan whose notice names no end.
_FURTHEST = timedelta(days=400)  # An end beyond this stands for "until further notice".


def is_announced(plan: Plan) -> bool:
    return plan.source.startswith(_SOURCE)


def announced_plans(
    notices: Collection[Notice] | None,
    stored: Sequence[Plan],
    incidents: Sequence[Incident],
    calendar: Calendar,
    now: datetime,
) -> list[Plan]:
    """What should take the place of the `stored` ones, given the open `incidents`.

    A plan that leaves the feed ends then. Without `notices` the feed is failing, and only the
    closures that had named an end stay in force.
    """
    before = {plan.id: plan for plan in stored}
    wanted = {
        plan.id: plan
        for notice in notices or ()
        for plan in _plans_of(notice, before, incidents, calendar, now)
    }
    for plan in stored:
        still_holds = notices is None and not plan.id.endswith(_OPEN_ENDED)
        if plan.id not in wanted and (plan.start < now or still_holds):
            end = plan.end if still_holds else min(plan.end, now)
            wanted[plan.id] = plan.model_copy(update={"end": end})
    return [plan for plan in wanted.values() if plan.places]


def _plans_of(
    notice: Notice,
    stored: dict[str, Plan],
    incidents: Sequence[Incident],
    calendar: Calendar,
    now: datetime,
) -> Iterator[Plan]:
    """A plan begins no sooner than it was first read. A notice that follows a collapse is its
    cause, and must not end its incident as planned."""
    for start, end in notice.spans if notice.closed_stops or notice.closed_routes else ():
        if (end and end <= now) or (start and start > now + _FURTHEST):
            continue
        end = end if end and end < now + _FURTHEST else None
        source = f"{_SOURCE}{notice.told.id}@{start or ''}"
        running = (one for one in stored.values() if one.source == source and one.end >= now)
        begins = next((one.start for one in running), max(start or now, now))
        digest = hashlib.sha256(f"{source} {begins}".encode()).hexdigest()[:6]
        suffix = "" if end else _OPEN_ENDED
        down = {
            Place.parse(stop.stop).id
            for incident in incidents
            if incident.kind == "drop" and incident.since < begins and begins != start
            for stop in incident.moved
        }
        # Moved on once a day, since each change to a plan makes the baseline anew.
        for_now = calendar.end_of(calendar.day_of(max(begins, now)) + timedelta(days=1))
        if (end or for_now) > begins:
            yield Plan(
                id=f"closure-{calendar.day_of(begins):%Y%m%d}-{digest}{suffix}",
                kind="closure",
                start=begins,
                end=end or for_now,
                stops=tuple(sorted(notice.closed_stops - down)),
                lines=tuple(sorted(notice.closed_routes - down)),
                note=notice.told.header,
                source=source,
            )
