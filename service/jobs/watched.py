"""The windows that a watch judges, and the demand in them."""

import hashlib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from math import ceil

import numpy as np
import polars as pl

from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.shifts.watched import Window
from tapshift.calendar import Calendar
from tapshift.coverage import days_with_data
from tapshift.errors import NotFoundError
from tapshift.incidents import Incident
from tapshift.plans import Plan
from tapshift.service.selection import Demand
from tapshift.service.workspace import Workspace
from tapshift.settings.watches import Watch
from tapshift.store.days import DAY_GRACE
from tapshift.store.incidents import read_incidents
from tapshift.store.offsets import caught_up_at
from tapshift.store.watches import read_feed_outages

# A plan excuses a line, zone or mode if it takes in this share of the stops there.
_PLANNED_SHARE = 0.1

Totals = dict[tuple[date, int, str], int]  # Selected riders by day, revision and stops' digest.


@dataclass(frozen=True)
class Inputs:
    """Everything that watches depend on. While it stays equal, they have nothing to do."""

    calendar: Calendar
    stops: str  # A digest.
    revisions: Mapping[date, int]  # Of the whole days, oldest first.
    plans: Sequence[Plan]
    spoiled: frozenset[date]  # By a feed incident, or by a plan for the whole network.


def read_inputs(workspace: Workspace) -> Inputs:
    history = workspace.history
    calendar, days = history.calendar(), workspace.whole_days().frame
    plans = [plan for plan in history.plans() if plan.kind != "holiday"]
    with workspace.database.read() as reader:
        if workspace.serving and workspace.settings.topic:
            # In a backlog, the newest day is still arriving however long ago it ended.
            read_to, newest = caught_up_at(reader, workspace.settings.topic), pl.col("day").max()
            over = pl.col("day") < calendar.day_of(read_to) if read_to else pl.lit(False)
            days = days.filter(over | (pl.col("day") < newest))
        outages = read_feed_outages(reader)
    spans = [(plan.start, plan.end) for plan in plans if not plan.places]
    spans += [(since, until or workspace.clock.now()) for since, until in outages]
    revisions = dict(days.select("day", "revision").iter_rows())
    return Inputs(
        calendar,
        _digest(
            history.stops().frame.write_json()
            + history.attributes().write_csv(include_header=False)
        ),
        revisions,
        [plan for plan in plans if plan.places],
        frozenset(day for span in spans for day in _days_within(*span, list(revisions), calendar)),
    )


@dataclass(frozen=True)
class StoredWatch:
    """A watch's view of the inputs as they stand."""

    workspace: Workspace
    name: str
    watch: Watch
    inputs: Inputs
    totals: Totals = field(default_factory=dict)  # Kept from run to run, it spares reading again.

    @property
    def calendar(self) -> Calendar:
        return self.inputs.calendar

    @cached_property
    def demand(self) -> Demand:
        return Demand(self.workspace, self.watch)

    @cached_property
    def days(self) -> list[date]:
        """The comparable days: whole, of the watch's type, and with riders that it selects."""
        inputs = self.inputs
        keys = {
            day: (day, revision, inputs.stops)
            for day, revision in inputs.revisions.items()
            if day not in inputs.spoiled and self.watch.day_type.includes(day, inputs.calendar)
        }
        if unread := [day for day, key in keys.items() if key not in self.totals]:
            try:
                sums = self.demand.riders("network", unread, masked=False)
            except NotFoundError:  # No rider has had its category yet.
                return []
            riders = dict(sums.select("day", "riders").iter_rows())
            self.totals.update({keys[day]: riders.get(day, 0) for day in unread})
        totals = [(day, self.totals[key]) for day, key in keys.items()]
        return days_with_data(
            pl.DataFrame(totals, {"day": pl.Date, "riders": pl.Int64}, orient="row")
        )

    @cached_property
    def windows(self) -> dict[date, Window]:
        """By last day, oldest first. A rolling baseline is used once half of it is there."""
        days, length, baseline = self.days, self.watch.window, self.watch.baseline
        windows = {}
        for start in range(len(days) - length + 1):
            if isinstance(baseline, int):
                before = days[max(start - baseline, 0) : start]
                ready = len(before) >= ceil(baseline / 2)
            else:
                before = [day for day in days[:start] if day in baseline]
                ready = bool(before) and days[start] > baseline.last
            if ready:
                current = days[start : start + length]
                windows[current[-1]] = Window(tuple(before), tuple(current))
        return windows

    def latest(self, count: int, day: date) -> list[date]:
        """That many comparable days, up to this one."""
        return self.days[: bisect_right(self.days, day)][-count:]

    def judged_at(self, day: date) -> datetime:
        return self.calendar.end_of(day) + DAY_GRACE

    def usual_entries(self, day: date) -> float:
        return self.workspace.history.days().usual_entries(day)

    def incidents(self, active_after: datetime) -> list[Incident]:
        with self.workspace.database.read() as reader:
            return read_incidents(reader, active_after=active_after)

    def fingerprint(self, window: Window) -> str:
        inputs, days = self.inputs, [*window.baseline, *window.current]
        revisions = [(day, inputs.revisions[day]) for day in days]
        planned = [(plan.places, self._planned_days(plan, days)) for plan in inputs.plans]
        return _digest(repr((revisions, inputs.stops, [each for each in planned if each[1]])))

    def table(self, baseline: Sequence[date], current: Sequence[date]) -> DemandTable:
        """All the network's places, with the days of planned closures and events missing."""
        table = self.demand.whole_table(baseline, current)
        days, values = [*baseline, *current], table.values.copy()
        for plan in self.inputs.plans:
            if rows := [days.index(day) for day in self._planned_days(plan, days)]:
                places = self._planned_places(plan) & table.columns.keys()
                values[np.ix_(rows, [table.columns[place] for place in places])] = np.nan
        return replace(table, values=values)

    def _planned_days(self, plan: Plan, days: Sequence[date]) -> list[date]:
        return _days_within(plan.start, plan.end, days, self.inputs.calendar)

    def _planned_places(self, plan: Plan) -> set[str]:
        by, stops = self.watch.by, self.demand.stops.frame
        if by in ("stop", "route", "category"):  # Which of these a stop has is not known.
            return set({"stop": plan.stops, "route": plan.lines}.get(by, ()))
        served = stops.explode("lines").rename({"lines": "line"})
        if by not in served:
            attributes = self.workspace.history.attributes().filter(attribute=by)
            served = attributes.select("stop", pl.col("value").alias(by))
        shares = served.group_by(by).agg(pl.col("stop").is_in(plan.stops).mean())
        return set(shares.filter(pl.col("stop") >= _PLANNED_SHARE)[by])


def _days_within(
    start: datetime, end: datetime, days: Sequence[date], calendar: Calendar
) -> list[date]:
    first, last = calendar.day_of(start), calendar.day_of(end - datetime.resolution)
    return [day for day in days if first <= day <= last]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
