"""What a closure, an opening or another change did to ridership."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import polars as pl
from pydantic import Field

from tapshift.batch.impact.effects import DAYS_BEFORE, Impact, estimate_impact
from tapshift.batch.impact.placebos import Effect, days_closed
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import LimitError, NotEnoughDataError, NotFoundError
from tapshift.periods import Period, PeriodText
from tapshift.places import Place, kind_of
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section
from tapshift.settings.watches import LONGEST_PERIOD_DAYS, Grouping
from tapshift.stops import Stops
from tapshift.store.history import History
from tapshift.stream.detection.geography import Geography
from tapshift.wording import counted, listed

_ELSEWHERE = pl.Schema({"stop": pl.String(), "name": pl.String(), "effect": pl.Int64()})
_LATELY = timedelta(days=28)  # Before the period, in which to see which stops a place had.
_MOST_CANDIDATES = 500  # For controls. More would seldom be chosen, and each is a year to read.
_SHARED_STOPS = 0.1  # Of a route's riders. Less would make neighbours of routes that only cross.


class ImpactOptions(Section):
    only: CommaList = Field(min_length=1)
    """The places that changed."""

    current: PeriodText
    """The service days of the change, such as 2021-05-16..2021-06-12."""

    by: Grouping = "stop"
    """The kind of those places: stop, route, line, zone, mode, or a column of stops."""


@dataclass(frozen=True)
class _Subject:
    """The places that changed, as series of a `kind` that holds no rider twice."""

    kind: Literal["stop", "route", "mode"]
    places: list[str]
    neighbours: set[str] | None  # None if nothing says which they are.


def impact(workspace: Workspace, options: ImpactOptions) -> Report:
    history, period, by = workspace.history, options.current, options.by
    if len(period) > LONGEST_PERIOD_DAYS:
        raise LimitError(f"the period {period} is longer than {LONGEST_PERIOD_DAYS} days")
    calendar, stops, whole = history.calendar(), history.stops(), workspace.whole_days("entries")
    if not whole.where(pl.col("day").is_between(period.first, period.last)):
        raise NotEnoughDataError(f"there is no whole day of counts in {period}")
    ids = list(dict.fromkeys(history.counted_as(by, options.only)))
    subject = _subject(history, stops, by, ids, period)
    span = calendar.start_of(period.first - timedelta(DAYS_BEFORE)), calendar.end_of(period.last)
    daily = history.heard(
        [subject.kind], DAY_MINUTES, *span, only=_wanted(history, subject, period)
    )
    daily = daily.only_where(daily.intervals["day"].is_in(whole.frame["day"].implode()).to_numpy())
    _require(by, [Place.parse(one).id for one in subject.places if one not in daily.columns])
    found = workspace.compute(
        estimate_impact, daily, subject.places, period.first, subject.neighbours
    )

    def name(place: str) -> str:
        return Place.parse(place).name(stops.names)

    others = found.diversion.elsewhere.items()
    rows = [(Place.parse(place).id, name(place), round(moved)) for place, moved in others]
    elsewhere = pl.DataFrame(rows, _ELSEWHERE, orient="row")
    days = found.days.filter(pl.col("day") >= period.first).height
    names = listed([Place(kind_of(by), one).name(stops.names) for one in ids])
    sentences = [*_sentences(found, names, days), *_where_they_went(found, subject)]
    likest = listed(list(map(name, found.controls)), len(found.controls))
    method = (
        f"The estimate rests on {counted(found.control_count, subject.kind)}, and most resembles "
        f"{likest}. On the days before, it was off by {found.fit_error:.1%} of riders."
    )
    if found.is_opening:
        method = (
            "Next to nobody came before, so the effect needs no controls. The estimates for other "
            f"{subject.kind}s rest on {found.control_count:,}."
        )
    figures = {**_figures(found.own), "net": round(found.diversion.net), "days": days}
    notes = _remarks(found, period, days)
    document = {
        **figures,
        "clear": found.own.is_clear,
        "summary": " ".join(sentences),
        "elsewhere": elsewhere,
        "controls": [Place.parse(place).id for place in found.controls],
        "method": method,
        "fit_error": round(found.fit_error, 4),
        "series": found.days,
        "notes": notes,
    }
    blocks = [Block("", sentences, elsewhere if rows else None), Block("Controls", [method])]
    row = pl.DataFrame([figures]).with_columns(elsewhere=elsewhere["stop"].implode())
    return Report(row, document, blocks, notes)


def _subject(history: History, stops: Stops, by: str, ids: list[str], period: Period) -> _Subject:
    if by in ("network", "category"):
        raise NotEnoughDataError(
            f"no fair control exists for a {by}, since every place is in it: "
            "`compare` can describe it"
        )
    if by == "mode":
        return _Subject("mode", [str(Place("mode", one)) for one in ids], None)
    if by != "stop":
        members = history.members(kind_of(by), Period(period.first - _LATELY, period.last))
        members = members.drop_nulls(["stop", "place"])
        if by == "route":
            routes = [str(Place("route", one)) for one in ids]
            return _Subject("route", routes, _routes_alongside(members, ids))
        _require(by, sorted(set(ids) - set(members["place"])))
        ids = members.filter(pl.col("place").is_in(ids))["stop"].unique().sort().to_list()
    places = [str(Place("stop", one)) for one in ids]
    located = stops.frame.filter(pl.col("station").is_null()).select("stop", "lat", "lon")
    geography = Geography(
        {str(Place("stop", stop)): (lat, lon) for stop, lat, lon in located.drop_nulls().rows()}
    )
    near = {one for place in places for one in geography.neighbours(place)}
    return _Subject("stop", places, near if any(map(geography.knows, places)) else None)


def _routes_alongside(members: pl.DataFrame, routes: list[str]) -> set[str] | None:
    """Those that call where these take a good part of their riders."""
    own = members.filter(pl.col("place").is_in(routes)).group_by("stop").agg(pl.sum("riders"))
    shared = (
        members.select("stop", "place").join(own, "stop").group_by("place").agg(pl.sum("riders"))
    )
    alongside = shared.filter(pl.col("riders") >= _SHARED_STOPS * int(own["riders"].sum()))
    return {str(Place("route", one)) for one in set(alongside["place"]) - set(routes)} or None


def _wanted(history: History, subject: _Subject, period: Period) -> tuple[str, ...]:
    """In a large network, the places, their neighbours and the busiest others. Otherwise all."""
    if subject.neighbours is None or history.places() <= _MOST_CANDIDATES:
        return ()
    known = {Place.parse(one).id for one in (*subject.places, *subject.neighbours)}
    lately = history.counts(subject.kind, DAY_MINUTES, Period(period.first - _LATELY, period.first))
    others = lately.drop_nulls("place").filter(~pl.col("place").is_in(list(known)))
    totals = others.group_by("place").agg(pl.sum("entries"))
    busiest = totals.top_k(_MOST_CANDIDATES, by=["entries", "place"])["place"]
    return (*known, *busiest) if len(busiest) == _MOST_CANDIDATES else ()


def _require(by: str, unknown: list[str]) -> None:
    if unknown:
        raise NotFoundError(
            f"{by} {unknown[0]!r} has no counts in that period or just before it: give ids as "
            f"`tapshift counts --by {by}` prints them, or another `--by`"
        )


def _figures(own: Effect) -> dict[str, int]:
    names = "observed", "expected", "lower", "upper"
    figures: dict[str, int] = {name: round(getattr(own, name)) for name in names}
    return {**figures, "effect": figures["observed"] - figures["expected"]}


def _sentences(found: Impact, names: str, days: int) -> list[str]:
    own = _figures(found.own)
    had = f"{names} had {counted(own['observed'], 'rider')} in {counted(days, 'day')}."
    if not own["upper"]:
        return [f"{had} Without a change there would have been none."]
    usual = (
        f"Without a change there would have been {own['expected']:,} "
        f"(90% interval: {own['lower']:,} to {own['upper']:,})."
    )
    if not found.own.is_clear:
        return [f"{had} {usual}", f"The difference, {own['effect']:+,}, could be chance."]
    a_day = f", or {own['effect'] / days:+,.0f} a day" * (days > 1)
    return [f"{had} {usual}", f"The effect is {own['effect']:+,}{a_day}."]


def _where_they_went(found: Impact, subject: _Subject) -> list[str]:
    diversion, fell = found.diversion, found.own.effect < 0
    if not diversion.elsewhere:
        return [f"No other {subject.kind} clearly moved the other way."] * found.own.is_clear
    places = counted(len(diversion.elsewhere), f"other {subject.kind}")
    moved = f"{places} {'gained' if fell else 'lost'} {diversion.moved:,.0f} riders"
    net = (
        f"so the network's net {'loss' if fell else 'gain'} is {abs(diversion.net):,.0f}"
        if diversion.accounts_for_all
        else "which is more than this change accounts for"
    )
    doubt = f"Nothing says which {subject.kind}s are near, so that may be a coincidence."
    return [f"Meanwhile {moved}, {net}.", *[doubt] * (subject.neighbours is None)]


def _remarks(found: Impact, period: Period, days: int) -> list[str]:
    missing, before = len(period) - days, found.days[:-days]
    notes = [f"Left out {counted(missing, 'day')} without whole data."] if missing else []
    closed = days_closed(before["observed"].to_numpy())
    if closed and found.own.observed <= found.own.upper:
        notes.append(
            f"Next to nobody had come since {before['day'][-closed]}, and the estimate takes that "
            "as usual. To measure the closure, start the period on that day."
        )
    return notes
