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
_AHEAD = timedelta(hours=1)  # A start that is nearer may be the present, rounded up.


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
        running = [one for one in stored.values() if one.source == source and one.end >= now]
        begins = next((one.start for one in running), max(start or now, now))
        digest = hashlib.sha256(f"{source} {begins}".encode()).hexdigest()[:6]
        suffix = "" if end else _OPEN_ENDED
        stops, lines = set(notice.closed_stops), set(notice.closed_routes)
        if begins <= now + _AHEAD:
            stops, lines = _still_running(notice, incidents, begins)
            for plan in running if begins == start else ():  # These were announced in time.
                stops |= notice.closed_stops.keys() & plan.stops
                lines |= notice.closed_routes.intersection(plan.lines)
        # Moved on once a day, since each change to a plan makes the baseline anew.
        for_now = calendar.end_of(calendar.day_of(max(begins, now)) + timedelta(days=1))
        if (end or for_now) > begins:
            yield Plan(
                id=f"closure-{calendar.day_of(begins):%Y%m%d}-{digest}{suffix}",
                kind="closure",
                start=begins,
                end=end or for_now,
                stops=tuple(sorted(stops)),
                lines=tuple(sorted(lines)),
                note=notice.told.header,
                source=source,
            )


def _still_running(
    notice: Notice, incidents: Sequence[Incident], moment: datetime
) -> tuple[set[str], set[str]]:
    """The stops and routes that it closes, without those that were down before a moment. A route
    that is down takes its stops with it, since a plan for those would excuse it."""
    down = {
        Place.parse(stop.stop)
        for incident in incidents
        if incident.kind == "drop" and incident.since < moment
        for stop in incident.moved
    }
    routes = {place.id for place in down if place.kind in ("route", "line")}
    stops = {
        stop
        for stop, calling in notice.closed_stops.items()
        if Place("stop", stop) not in down and not calling & routes
    }
    # A route is there under its id and its name, so one that is down cannot be picked out.
    return stops, set() if routes & notice.closed_routes else set(notice.closed_routes)
