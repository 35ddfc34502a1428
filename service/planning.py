"""Turning what a user says of a plan into one that can be stored."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from tapshift.calendar import Calendar
from tapshift.errors import InputError, LimitError, NotFoundError
from tapshift.periods import Period
from tapshift.plans import Plan, PlanKind
from tapshift.store.database import Transaction
from tapshift.store.history import History
from tapshift.store.network import read_calendar, write_calendar
from tapshift.store.plans import read_plans

_LONGEST_HOLIDAY = timedelta(days=31)
_LONGEST_EVENT = timedelta(days=400)


@dataclass(frozen=True)
class Planner:
    """A misspelt stop would excuse nothing, and nobody would know until the pager went off. So
    every place is looked up."""

    history: History

    def plan(
        self,
        kind: PlanKind,
        start: datetime,
        end: datetime,
        stops: Sequence[str],
        lines: Sequence[str],
        **words: str,
    ) -> Plan:
        members = {stop for line in lines for stop in self._stops_of(line)}
        named = self._stations(map(self._stop, stops))
        stops = self._stations([*named, *members])
        if kind == "holiday":
            _require_holiday(start, end, [*stops, *lines], self._calendar)
        if kind == "event" and end - start > _LONGEST_EVENT:
            raise LimitError(f"an event may last {_LONGEST_EVENT.days} days at most")
        digest = hashlib.sha256(repr((start, end, stops or tuple(lines))).encode()).hexdigest()
        plan_id = f"{kind}-{self._calendar.day_of(start):%Y%m%d}-{digest[:6]}"
        places = {"stops": stops, "lines": tuple(sorted(lines)), "named": named if lines else ()}
        return Plan(id=plan_id, kind=kind, start=start, end=end, **places, **words)

    def is_line_alone(self, name: str) -> bool:
        """Whether this names a line or a route, and no stop."""
        return name not in self._known and name not in self._by_name and name in self._lines

    def _stations(self, stops: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self._station_of.get(stop, stop) for stop in stops}))

    def _stop(self, name: str) -> str:
        if name in self._known or not (self._known or self._lines):
            return name
        found = self._by_name.get(name.casefold(), set())
        if len(found) > 1:
            raise InputError(f"{len(found)} stops are called {name!r}: give the id of one")
        if not found:
            raise NotFoundError(f"there is no stop {name!r}: `tapshift stops` lists their ids")
        return next(iter(found))

    def _stops_of(self, line: str) -> set[str]:
        if line not in self._lines:
            raise NotFoundError(f"there is no line or route {line!r}")
        return self._lines[line]

    @cached_property
    def _calendar(self) -> Calendar:
        return self.history.calendar()

    @cached_property
    def _described(self) -> pl.DataFrame:
        return self.history.stops().frame.with_columns(of=pl.coalesce("station", "stop"))

    @cached_property
    def _served(self) -> pl.DataFrame:
        return self.history.service()

    @cached_property
    def _station_of(self) -> dict[str, str]:
        return dict(self._described.select("stop", "of").rows())

    @cached_property
    def _known(self) -> set[str]:
        return {*self._station_of, *self._served["stop"].drop_nulls()}

    @cached_property
    def _by_name(self) -> dict[str, set[str]]:
        named = self._described.select("name", "of").drop_nulls().rows()
        return _grouped((name.casefold(), stop) for name, stop in named)

    @cached_property
    def _lines(self) -> dict[str, set[str]]:
        described = self._described.select("lines", "stop").explode("lines").rows()
        return _grouped([*described, *self._served.select("route", "stop").rows()])


def _grouped(pairs: Iterable[tuple[str | None, ...]]) -> dict[str, set[str]]:
    groups: dict[str, set[str]] = defaultdict(set)
    for key, stop in pairs:
        if key is not None:
            groups[key].update([stop] if stop else [])
    return dict(groups)


def _require_holiday(
    start: datetime, end: datetime, places: Sequence[str], calendar: Calendar
) -> None:
    if places or any(calendar.start_of(calendar.day_of(edge)) != edge for edge in (start, end)):
        raise InputError("a holiday is whole days across the network: for less, make it an event")
    if end - start > _LONGEST_HOLIDAY + timedelta(hours=1):
        raise LimitError(f"a holiday may last {_LONGEST_HOLIDAY.days} days at most")


def update_holidays(transaction: Transaction) -> None:
    calendar = read_calendar(transaction)
    holidays = frozenset(
        day
        for plan in read_plans(transaction)
        if plan.kind == "holiday"
        for day in Period(calendar.day_of(plan.start), calendar.day_of(plan.end)).days()[:-1]
    )
    write_calendar(transaction, replace(calendar, extra_holidays=holidays))
