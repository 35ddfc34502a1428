"""How much of each place a planned closure leaves open."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tapshift.arrays import TINY, Singles, Values
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.grid import Grid
from tapshift.places import Place
from tapshift.plans import Plan

# By hour of the clock. It stands in where only day totals are known.
_USUAL_DAY = np.array([0.1, 0, 0, 0, 0.1, 0.3, *[1] * 15, 0.6, 0.4, 0.2], np.float32)[:, None]


def open_shares(
    like: Grid,
    plans: Iterable[Plan],
    hierarchy: Hierarchy,
    sharers: Grid | None = None,
    counts: Grid | None = None,
) -> Singles:
    """By interval and place, as `like` has them: the share of the riders who can still come.

    What `sharers` expect says how much of a stop a closed route takes. Hourly `counts` say how
    much of a day some closed hours take.
    """
    shares, edges = np.ones(like.values.shape, np.float32), like.edges()
    for plan in plans:
        covered = _covered(plan, edges)
        if plan.kind != "closure" or not covered.any():
            continue
        closed = _closed_shares(plan, hierarchy, sharers) if plan.places else {}
        places = [one for one in like.stops if one in closed or not plan.places]
        lost = np.tile(covered[:, None], len(places))
        if like.minutes == DAY_MINUTES:
            for row in np.flatnonzero((covered > 0) & (covered < 1)).tolist():
                lost[row] = _of_a_day(plan, like, row, _by_hour(counts, places))
        for column, place in enumerate(places):
            shares[:, like.columns[place]] -= lost[:, column] * closed.get(place, 1)
    return shares.clip(0)


def _covered(plan: Plan, edges: Values) -> Values:
    return np.diff(edges.clip(plan.start.timestamp(), plan.end.timestamp())) / np.diff(edges)


def _of_a_day(plan: Plan, days: Grid, row: int, by_hour: Values) -> Values:
    calendar, day = days.calendar, days.intervals["day"][row]
    hours = calendar.intervals(calendar.start_of(day), calendar.end_of(day), HOUR_MINUTES)
    covered = _covered(plan, replace(days, intervals=hours, minutes=HOUR_MINUTES).edges())
    riders = by_hour[hours["minute"].to_numpy() // HOUR_MINUTES] + TINY
    lost: Values = covered @ riders / riders.sum(axis=0)
    return lost


def _by_hour(counts: Grid | None, places: list[str]) -> Values:
    """Each place's riders by hour of the clock, with one usual day among them."""
    if counts is None or counts.minutes == DAY_MINUTES:
        return _USUAL_DAY
    hour = counts.intervals["minute"].to_numpy() // HOUR_MINUTES
    riders = (np.arange(24)[:, None] == hour) @ np.nan_to_num(counts.at(places))
    return np.asarray(riders + _USUAL_DAY / 24)


def _closed_shares(
    plan: Plan, hierarchy: Hierarchy, sharers: Grid | None
) -> dict[str, Values | float]:
    """A stop of a closed line keeps the riders of its other routes, or else of its other lines."""
    routes = [str(Place("route", line)) for line in plan.lines]
    closed: dict[str, Values | float] = {}
    for line, route in zip(plan.lines, routes, strict=True):
        own = hierarchy.shares_by_interval(route, sharers) or {
            part: 1 / sum(one.startswith("line:") for one in hierarchy.containing([part]))
            for part in hierarchy.shares_in(str(Place("line", line)))
        }
        closed |= {part: closed.get(part, 0) + share for part, share in own.items()}
    whole = [*routes, *(str(Place("stop", stop)) for stop in plan.named)]
    return {**dict.fromkeys(plan.places, 1.0), **closed, **dict.fromkeys(whole, 1.0)}
