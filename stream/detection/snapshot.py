"""The newest counts beside what was expected of them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, INSTANT
from tapshift.grid import Grid
from tapshift.places import PARTS, UNASSIGNED, UNLOCATED, Place
from tapshift.stops import Stops
from tapshift.store.history import History
from tapshift.stream.detection.baseline import ModeGroup
from tapshift.stream.detection.baselines import Baselines, days_to_learn_from
from tapshift.stream.detection.feed import look_back
from tapshift.stream.detection.graces import Graces

_DEVIATIONS_FOR_NINE_IN_TEN = 1.645
_FIGURES: dict[str, Any] = dict.fromkeys(("observed", "expected"), pl.Float64)
_NETWORK = {"time": INSTANT, **_FIGURES, "lower": pl.Float64, "upper": pl.Float64}
_PLACES = {"place": pl.String, "mode": pl.String, **_FIGURES, "score": pl.Float64, "counted": bool}


@dataclass(frozen=True)
class Snapshot:
    """`network` has every interval of the `day`. The other frames sum the `window_minutes` that
    end at `as_of`, or sooner for a mode whose taps come late. Unless the data is `live`, the day is
    its newest, and the window all of it. While `learning`, nothing is expected."""

    day: date | None
    live: bool
    as_of: datetime | None
    minutes: int
    window_minutes: int
    learning: str | None
    days_learned: int
    grace_seconds: dict[str, float]
    network: pl.DataFrame
    stops: pl.DataFrame
    modes: pl.DataFrame
    lines: pl.DataFrame
    routes: pl.DataFrame  # Those that are watched.


def snapshot(baselines: Baselines, graces: Graces, now: datetime) -> Snapshot:
    history = baselines.history
    calendar, days, stops = history.calendar(), history.days(), history.stops()
    minutes, end = days.minutes(), days.end if days else now
    live = bool(days) and (bool(graces.by_mode) or now - end < look_back(minutes))

    def judged_until(modes: tuple[str, ...]) -> datetime:
        due = now - graces.of(modes)
        return due if graces.is_live(modes) and minutes < DAY_MINUTES else min(due, end)

    soonest = max(judged_until((mode,)) for mode in [*graces.by_mode] or [UNASSIGNED])
    day = calendar.day_of(soonest - timedelta(minutes=minutes))
    baseline, learned = baselines.of(day), len(days_to_learn_from(days, day))
    groups, kinds = (baseline.groups, baseline.kinds) if baseline else ((), ())
    span = calendar.start_of(day), calendar.end_of(day)
    network = history.heard(["network"], minutes, *span)
    edges = *network.intervals["time"], span[1]
    untils = [judged_until(group.modes) for group in groups] or [soonest]
    ends = [max(bisect_right(edges, until) - 1, 0) for until in untils]
    window = max(HOUR_MINUTES, minutes) if live else DAY_MINUTES
    length = window // minutes if live else len(edges)
    first = max(min(ends) - length, 0)
    read = edges[first], edges[max(*ends, first + 1)]
    heard = history.heard(sorted({*PARTS, *kinds}), minutes, *read)

    def rows(end: int) -> slice:
        return slice(max(end - length, 0), end)

    def observed(end: int) -> Grid:
        return heard.between(edges[rows(end).start], edges[end])

    judged = [
        _judged(one, observed(end), rows(end)) for one, end in zip(groups, ends, strict=False)
    ]
    places = _with_others(judged, observed(max(ends)), stops)
    at_stops = _at_stops(places, stops)
    routes = places.filter(kind="route").select(*_FIGURES, "score", route="id")
    by_mode = _summed(places.filter("counted"), "mode")
    if baseline and baseline.by_mode:  # Stops that modes share are split between them.
        ended = rows(min(ends))
        by_mode = _modes(history, baseline.by_mode, minutes, edges[ended.start], edges[ended.stop])
    modes = sorted({*graces.by_mode, *(mode for group in groups for mode in group.modes)})
    return Snapshot(
        day=day if days else None,
        live=live,
        as_of=edges[max(ends)] if days else None,
        minutes=minutes,
        window_minutes=window,
        learning=None if baseline else _learning(learned),
        days_learned=learned,
        grace_seconds={mode: graces.of((mode,)).total_seconds() for mode in modes},
        network=_network(network, groups, min(ends)).head(len(edges) if days else 0),
        stops=_finished(at_stops, "stop", "name", "lat", "lon", "mode"),
        modes=_finished(by_mode, "mode"),
        lines=_finished(_summed(at_stops.explode("line").drop_nulls("line"), "line"), "line"),
        routes=_finished(routes, "route"),
    )


def _learning(days: int) -> str:
    return (
        f"Still learning what is normal: it takes {DAYS_TO_LEARN} recent days of counts, "
        f"and there {'is' if days == 1 else 'are'} {days}."
    )


def _network(heard: Grid, groups: Sequence[ModeGroup], ended: int) -> pl.DataFrame:
    """Observed riders are null in the intervals that have not `ended` for every mode."""
    observed = heard.values.sum(axis=1, dtype=np.float64)
    observed[ended:] = np.nan
    wholes, unknown = [group.whole for group in groups], np.full((len(observed), 1), np.nan)
    expected, below, above = (
        np.hstack(figures or [unknown]).sum(axis=1, dtype=np.float64)
        for figures in (
            [whole.expected for whole in wholes],
            [whole.expected * whole.below for whole in wholes],
            [whole.expected * whole.above for whole in wholes],
        )
    )
    below, above = _DEVIATIONS_FOR_NINE_IN_TEN * np.sqrt([below, above])
    bands = expected, np.maximum(expected - below, 0), expected + above
    columns = [heard.intervals["time"], observed, *(band.round(1) for band in bands)]
    return pl.DataFrame(dict(zip(_NETWORK, columns, strict=True)), _NETWORK, nan_to_null=True)


def _judged(group: ModeGroup, heard: Grid, rows: slice) -> pl.DataFrame:
    """An unknown count is left out, with what was expected of it."""
    counts = heard.at(group.places)
    observed, expected = np.nansum(counts, axis=0), group.each.expected[rows] * np.isfinite(counts)
    gap = observed - expected.sum(axis=0)
    spread = np.where(gap < 0, group.each.below[rows], group.each.above[rows])
    score = np.where(group.judged, gap / np.sqrt((expected * spread).sum(axis=0) + 1), np.nan)
    columns = group.places, group.name, observed, expected.sum(axis=0), score, group.counted
    return pl.DataFrame(dict(zip(_PLACES, columns, strict=True)), _PLACES, nan_to_null=True)


def _modes(
    history: History, expected: Grid, minutes: int, start: datetime, end: datetime
) -> pl.DataFrame:
    heard = history.heard(["mode"], minutes, start, max(end, start + timedelta.resolution))
    modes = sorted({*heard.stops, *expected.stops})
    sums = (np.nansum(grid.between(start, end).at(modes), axis=0) for grid in (heard, expected))
    columns = [Place.parse(mode).id for mode in modes], *sums
    return pl.DataFrame(list(columns), {"mode": pl.String, **_FIGURES}, orient="col")


def _with_others(judged: list[pl.DataFrame], heard: Grid, stops: Stops) -> pl.DataFrame:
    """Add the parts that have riders but no baseline yet, and give each place's `kind` and `id`."""
    places = pl.concat([pl.DataFrame(schema=_PLACES), *judged])
    known = {Place.parse(place) for place in places.filter("counted")["place"]}
    modes = dict(stops.frame.select("stop", "mode").drop_nulls().iter_rows())
    others = [
        (text, modes.get(text, UNASSIGNED), riders, None, None, True)
        for text, riders in zip(heard.stops, np.nansum(heard.values, axis=0).tolist(), strict=True)
        if riders > 0 and (place := Place.parse(text)).kind in PARTS and place not in known
        if place.kind == "stop" or Place("route", place.id) not in known
    ]
    places = pl.concat([places, pl.DataFrame(others, _PLACES, orient="row")])
    parsed = [tuple(Place.parse(place)) for place in places["place"]]
    return places.hstack(pl.DataFrame(parsed, {"kind": str, "id": str}, orient="row"))


def _at_stops(places: pl.DataFrame, stops: Stops) -> pl.DataFrame:
    """Every rider once: at a stop, or in one row for all those without."""
    is_stop, places = pl.col("kind") == "stop", places.filter("counted")
    unlocated = places.filter(~is_stop).with_columns(id=pl.lit(UNLOCATED))
    mode = "+".join(unlocated["mode"].unique().sort())
    unlocated = _summed(unlocated, "id").with_columns(mode=pl.lit(mode))
    rows = pl.concat([places.filter(is_stop), unlocated], how="diagonal").rename({"id": "stop"})
    rows = rows.join(stops.frame.select("stop", "name", "lat", "lon", line="lines"), "stop", "left")
    return rows.with_columns(pl.col("name").fill_null(pl.col("stop")))


def _summed(places: pl.DataFrame, by: str) -> pl.DataFrame:
    expected = pl.when(pl.col("expected").is_not_null().any()).then(pl.sum("expected"))
    return places.group_by(by).agg(pl.sum("observed"), expected=expected)


def _finished(places: pl.DataFrame, *names: str) -> pl.DataFrame:
    observed, expected = pl.col("observed"), pl.col("expected")
    deviation = pl.when(expected >= 1).then(observed / expected - 1).round(3).alias("deviation")
    score = [pl.col("score").round(1)] if "score" in places.columns else []
    return places.select(*names, observed, expected.round(1), deviation, *score).sort(names[0])
