"""Enough about a load to catch a misread at a glance."""

import shlex
from dataclasses import asdict, dataclass, replace
from datetime import date

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.service.report import Block, Report
from tapshift.stops import Stops
from tapshift.store.counts import PLACES, read_places
from tapshift.store.database import Reader
from tapshift.store.glance import Glance, read_glance
from tapshift.store.network import read_calendar, read_stops
from tapshift.store.stops import read_stop_totals
from tapshift.stream.files.vocabulary import folded
from tapshift.wording import counted, listed

_BUSIEST_SHOWN, _SPELLINGS_SHOWN = 3, 3


@dataclass(frozen=True)
class Summary:
    first_day: date
    last_day: date
    days: int
    minutes: int
    places: dict[str, int]
    busiest_places: list[str]
    measure: str  # Entries, unless the load has none.
    usual_day: int  # The median.
    busiest_hour: int | None


@dataclass(frozen=True)
class Findings:
    summary: Summary | None
    notes: list[str]

    def told(self, report: Report) -> Report:
        first, *rest = report.blocks
        lead = [Block("At a glance", _sentences(self.summary))] if self.summary else []
        return replace(
            report,
            document=report.document | {"summary": self.summary and asdict(self.summary)},
            blocks=[first, *lead, *rest],
            notes=[*report.notes, *self.notes],
        )


def findings(reader: Reader, load: int, *, described: bool) -> Findings:
    """`described` says that the load brought stops, which all stored riders should then find."""
    glance, stops = read_glance(reader, load), read_stops(reader)
    riders = glance.places.select("stop", "riders")
    if described:
        riders = read_stop_totals(reader).select("stop", riders=pl.col("entries") + pl.col("exits"))
    notes = [*_unlisted(riders, stops), *_respelt(reader, glance, stops)]
    if glance.times.is_empty():
        return Findings(None, notes)
    return Findings(_summary(glance, stops, read_calendar(reader)), notes)


def _summary(glance: Glance, stops: Stops, calendar: Calendar) -> Summary:
    times = glance.times
    measure = "entries" if times["entries"].sum() or not times["exits"].sum() else "exits"
    days = times.group_by("day").agg(pl.sum(measure)).sort("day")
    hours = (
        times.filter(pl.col("minutes") < DAY_MINUTES)
        .group_by(hour=calendar.wall_time(pl.col("time")).dt.hour())
        .agg(pl.sum(measure))
        .sort(measure, "hour", descending=[True, False])["hour"]
    )
    stations = dict(stops.frame.select("stop", "station").drop_nulls().iter_rows())
    places = glance.places.with_columns(pl.col("stop").replace(stations))
    numbers = {kind: n for kind in PLACES if (n := places[kind].drop_nulls().n_unique())}
    kind = next(iter(numbers), "stop")
    busiest = places.drop_nulls(kind).group_by(kind).agg(pl.sum("riders"))
    busiest = busiest.sort("riders", kind, descending=[True, False]).head(_BUSIEST_SHOWN)
    return Summary(
        first_day=days["day"][0],
        last_day=days["day"][-1],
        days=days.height,
        minutes=times.select(pl.max("minutes")).item(),
        places=numbers,
        busiest_places=[stops.name(one) if kind == "stop" else one for one in busiest[kind]],
        measure=measure,
        usual_day=round(days.select(pl.median(measure)).item()),
        busiest_hour=hours[0] if len(hours) else None,
    )


def _sentences(summary: Summary) -> list[str]:
    every = {HOUR_MINUTES: "hour", DAY_MINUTES: "day"}.get(summary.minutes)
    span = " to ".join(map(str, sorted({summary.first_day, summary.last_day})))
    sentences = [
        f"Span: {span}, with data on {counted(summary.days, 'day')}, "
        f"by {f'the {every}' if every else f'{summary.minutes} minutes'}."
    ]
    places = [counted(number, kind) for kind, number in summary.places.items()]
    sentences.append(
        f"Places: {listed(places)}. The busiest: {listed(summary.busiest_places)}."
        if places
        else "Places: none, so its riders count for the network alone."
    )
    sentences.append(f"A usual day: {summary.usual_day:,} {summary.measure}.")
    if summary.busiest_hour is not None:
        sentences.append(f"The busiest hour: from {summary.busiest_hour:02}:00.")
    return sentences


def _unlisted(riders: pl.DataFrame, stops: Stops) -> list[str]:
    located = riders.drop_nulls("stop").group_by("stop").sum().filter(pl.col("riders") > 0)
    lost = located.join(stops.frame, on="stop", how="anti").sort("riders", "stop")
    if stops.frame.is_empty() or lost.is_empty():
        return []
    share = int(lost["riders"].sum()) / int(located["riders"].sum())
    return [
        f"{f'{share:.1%}' if share >= 0.001 else 'Under 0.1%'} of riders found no listed stop: "
        f"{counted(lost.height, 'stop')} with counts and no description, such as "
        f"{lost['stop'][-1]!r}. Check that both files spell the ids alike, or name the stops "
        "file's column with `--stop-column stop=NAME`."
    ]


def _respelt(reader: Reader, glance: Glance, stops: Stops) -> list[str]:
    """Ids that differ only in case, accents or punctuation, of which this load has one."""
    stations = dict(stops.frame.select("stop", "station").drop_nulls().iter_rows())
    described, notes = set(stops.frame["stop"]), []
    for kind in ("stop", "route"):
        own, spellings = set(glance.places[kind]), dict[str, set[str]]()
        for place in read_places(reader, kind) if own - {None} else ():
            resolved = stations.get(place, place) if kind == "stop" else place
            spellings.setdefault(folded(place), set()).add(resolved)
        groups = [
            sorted(ids, key=lambda one: (one in described, one in own, one))
            for ids in spellings.values()
            if len(ids) > 1 and ids & own and not (kind == "stop" and ids <= described)
        ]
        for ids in sorted(groups)[:_SPELLINGS_SHOWN]:
            merge = shlex.join(["tapshift", "stops", "merge", ids[0], ids[-1]])
            advice = f" If they are one, join them: `{merge}`." if kind == "stop" else ""
            notes.append(f"The {kind}s {listed(list(map(repr, ids)))} were kept apart.{advice}")
        if len(groups) > _SPELLINGS_SHOWN:
            notes.append(f"So were {len(groups) - _SPELLINGS_SHOWN:,} more sets of {kind}s.")
    return notes
