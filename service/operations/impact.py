"""What a closure, an opening or another change did to ridership."""

from datetime import timedelta

import polars as pl
from pydantic import Field

from tapshift.batch.impact.effects import DAYS_BEFORE, Effect, Impact, estimate_impact
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import LimitError, NotFoundError
from tapshift.periods import PeriodText
from tapshift.places import Place, PlaceKind
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section
from tapshift.settings.watches import LONGEST_PERIOD_DAYS
from tapshift.stops import Stops
from tapshift.stream.detection.geography import Geography
from tapshift.wording import counted, listed

_ELSEWHERE = pl.Schema({"stop": pl.String(), "name": pl.String(), "effect": pl.Int64()})


class ImpactOptions(Section):
    only: CommaList = Field(min_length=1)
    """The places that changed."""

    current: PeriodText
    """The service days of the change, such as 2021-05-16..2021-06-12."""

    by: PlaceKind = "stop"
    """The kind of those places."""


def impact(workspace: Workspace, options: ImpactOptions) -> Report:
    history, period, by = workspace.history, options.current, options.by
    if len(period) > LONGEST_PERIOD_DAYS:
        raise LimitError(f"the period {period} is longer than {LONGEST_PERIOD_DAYS} days")
    calendar, stops = history.calendar(), history.stops()
    span = calendar.start_of(period.first - timedelta(DAYS_BEFORE)), calendar.end_of(period.last)
    daily = history.grid([by], DAY_MINUTES, *span)
    places = list(
        dict.fromkeys(str(Place(by, one)) for one in history.counted_as(by, options.only))
    )
    if unknown := [Place.parse(place).id for place in places if place not in daily.columns]:
        raise NotFoundError(
            f"{by} {unknown[0]!r} has no counts in that period or the year before: "
            f"give ids as `tapshift counts --by {by}` prints them"
        )
    neighbours = _neighbours(places, stops) if by == "stop" else set()
    found = workspace.compute(estimate_impact, daily, places, period.first, neighbours)

    def name(place: str) -> str:
        return Place.parse(place).name(stops.names)

    others = found.elsewhere.items()
    rows = [(Place.parse(place).id, name(place), round(one.effect)) for place, one in others]
    elsewhere = pl.DataFrame(rows, _ELSEWHERE, orient="row")
    days = found.days.filter(pl.col("day") >= period.first).height
    sentences = _sentences(found, listed(list(map(name, places))), days)
    likest = listed(list(map(name, found.controls)), len(found.controls))
    method = (
        f"The estimate rests on {counted(found.control_count, by)}, and most resembles {likest}. "
        f"On the days before, it was off by {found.fit_error:.1%} of riders."
    )
    figures = {**_figures(found.own), "net": round(found.net), "days": days}
    document = {
        **figures,
        "summary": " ".join(sentences),
        "elsewhere": elsewhere,
        "controls": [Place.parse(place).id for place in found.controls],
        "fit_error": round(found.fit_error, 4),
        "series": found.days,
    }
    blocks = [Block("", sentences, elsewhere if rows else None), Block("Controls", [method])]
    missing = len(period) - days
    notes = [f"Left out {counted(missing, 'day')} without whole data."] if missing else []
    return Report(pl.DataFrame([figures]), document, blocks, notes)


def _neighbours(places: list[str], stops: Stops) -> set[str]:
    located = stops.frame.select("stop", "lat", "lon").drop_nulls().iter_rows()
    geography = Geography({str(Place("stop", stop)): (lat, lon) for stop, lat, lon in located})
    return {neighbour for place in places for neighbour in geography.neighbours(place)}


def _figures(own: Effect) -> dict[str, int]:
    figures = {name: round(value) for name, value in vars(own).items()}
    return {**figures, "effect": figures["observed"] - figures["expected"]}


def _sentences(found: Impact, names: str, days: int) -> list[str]:
    own = _figures(found.own)
    sentences = [
        f"{names} had {own['observed']:,} riders in {counted(days, 'day')}. Without a change there "
        f"would have been {own['expected']:,} (90% interval: {own['lower']:,} to {own['upper']:,})."
    ]
    if not found.own.is_clear:
        return [*sentences, f"The difference, {own['effect']:+,}, could be chance."]
    sentences.append(f"The effect is {own['effect']:+,}, or {own['effect'] / days:+,.0f} a day.")
    if found.elsewhere:
        sentences.append(
            f"With the places below, which moved the other way, it is {found.net:+,.0f}."
        )
    return sentences
