"""How demand differs between two periods, with all that the paper's figures need."""

from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import Field

from tapshift.batch.comparison import compare_periods, compare_shares, hourly_profiles
from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.sentences import days_compared
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import NotEnoughDataError
from tapshift.places import UNASSIGNED
from tapshift.service.report import Block, Report
from tapshift.service.selection import Demand, TwoPeriods
from tapshift.service.workspace import Workspace
from tapshift.settings.watches import Selection
from tapshift.wording import capitalised, counted, riders_changed

_TOTAL = "total"
_MOST_LINES = 60


class CompareOptions(Selection, TwoPeriods):
    top: int = Field(20, ge=1, le=500)
    """How many of the most, and of the least, changed places to list and to profile by hour."""


def compare(workspace: Workspace, options: CompareOptions) -> Report:
    demand = Demand(workspace, options)
    baseline, current, notes = demand.choose_days(options)
    if min(len(baseline), len(current)) < 2:
        notes.append("Too few days for any change to be significant: each period needs two.")
    demand = demand.read_once(baseline, current)
    table = demand.table(baseline, current)
    places = _described(compare_periods(table), demand)
    most, least = _extremes(places, options.top)
    totals = _totals(table, demand)
    total = compare_periods(totals).join(totals.daily(), "place").drop("place").row(0, named=True)
    if total["baseline_mean"] is None or total["current_mean"] is None:
        raise NotEnoughDataError("too many of the counts in one of the periods are unknown")
    modes = _mode_shares(table, demand)
    summary = _summary(total, places, table, demand)
    document = {
        "baseline_days": baseline,
        "current_days": current,
        "by": options.by,
        "summary": summary,
        "notes": notes,
        "total": total,
        "places": places,
        "most_changed": most["stop"].to_list(),
        "least_changed": least["stop"].to_list(),
        "lines": _lines(table, demand),
        "modes": modes,
        **_profiles(table.only([*most["stop"], *least["stop"]]), totals, demand),
    }
    blocks = [Block(sentences=[summary]), Block("Most changed", table=_short(most, options.by))]
    if not least.is_empty():
        blocks.append(Block("Least changed", table=_short(least, options.by)))
    if modes.height > 1:
        blocks.append(Block("Mode shares", table=_short_shares(modes)))
    rows = places.with_columns(pl.col("lines").list.join("|")).rename({"stop": options.by})
    return Report(rows, document, blocks, notes)


def _described(compared: pl.DataFrame, demand: Demand) -> pl.DataFrame:
    stops = demand.stops.frame.select("stop", "name", "lat", "lon", "lines")
    known = stops if demand.selection.by == "stop" else stops.clear()
    return (
        compared.rename({"place": "stop"})
        .join(known, "stop", "left", maintain_order="left")
        .select("stop", pl.coalesce("name", "stop"), pl.exclude("stop", "name", "new"), "new")
    )


def _extremes(places: pl.DataFrame, top: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The most changed places, and the least changed of the rest that had riders."""
    rest = places.slice(top).drop_nulls("change")
    least = rest.sort((pl.col("change") + 1).log().abs(), "stop").head(top)
    return places.head(top), least


def _totals(table: DemandTable, demand: Demand) -> DemandTable:
    """Of the chosen places, or else of the network, with taps that have no place."""
    if demand.selection.only:
        return replace(table, places=(_TOTAL,), values=table.values.sum(axis=1, keepdims=True))
    return _by("network", table, demand, _TOTAL)


def _by(
    kind: str, table: DemandTable, demand: Demand, rest: str | None = None, *, masked: bool = True
) -> DemandTable:
    """The same days by another kind of place. `rest` names the riders that have none."""
    days = table.baseline_days, table.current_days
    place = pl.col("place").replace("", None).fill_null(pl.lit(rest, pl.String))
    return DemandTable.on_days(demand.riders(kind, *days, masked=masked).with_columns(place), *days)


def _lines(table: DemandTable, demand: Demand) -> pl.DataFrame:
    """The busiest lines of the network, each with its comparison and its days' values."""
    lines = table if demand.selection.by == "line" else _by("line", table, demand)
    if not lines.places:
        return pl.DataFrame()
    compared = compare_periods(lines).join(lines.daily(), "place").rename({"place": "line"})
    return compared.sort(-pl.col("baseline_mean"), "line").head(_MOST_LINES)


def _mode_shares(table: DemandTable, demand: Demand) -> pl.DataFrame:
    """Of the whole network in the chosen hours, or nothing if no rider's mode is known."""
    every_mode = replace(demand, selection=demand.selection.model_copy(update={"mode": None}))
    modes = _by("mode", table, every_mode, UNASSIGNED, masked=False)
    shares = compare_shares(modes).rename({"place": "mode"}).sort(-pl.col("baseline_share"), "mode")
    return shares.clear() if modes.places == (UNASSIGNED,) else shares


def _profiles(places: DemandTable, totals: DemandTable, demand: Demand) -> dict[str, Any]:
    """Riders by hour at those places and in total, unless some days were only counted whole."""
    days, selection = (places.baseline_days, places.current_days), demand.selection
    daily = demand.workspace.history.days().frame.filter(minutes=DAY_MINUTES)["day"]
    if daily.is_in([*days[0], *days[1]]).any():
        return {"profiles": None, "total_profile": None}
    each = demand.riders(selection.by, *days, hourly=True, only=places.places)
    by = selection.by if selection.only else "network"
    everyone = demand.riders(by, *days, hourly=True, only=demand.only)
    profiles = hourly_profiles(each, places, demand.calendar).rename({"place": "stop"})
    total = hourly_profiles(everyone.with_columns(place=pl.lit(_TOTAL)), totals, demand.calendar)
    return {
        "profiles": profiles.insert_column(1, pl.col("stop").replace(demand.names).alias("name")),
        "total_profile": total.drop("place").row(0, named=True),
    }


def _summary(
    total: dict[str, Any], places: pl.DataFrame, table: DemandTable, demand: Demand
) -> str:
    change = riders_changed(total["baseline_mean"], total["current_mean"])
    summary = f"{capitalised(demand.selection.what())} went {change}, over {days_compared(table)}."
    if places["p_value"].is_null().all():
        return summary
    changes = places.filter("significant")["difference"]
    return (
        f"{summary} Of {counted(places.height, demand.selection.by)}, {(changes < 0).sum():,} fell "
        f"and {(changes > 0).sum():,} rose significantly."
    )


def _short(places: pl.DataFrame, by: str) -> pl.DataFrame:
    rows = [
        (
            row["stop"],
            row["name"],
            _mean_and_spread(row["baseline_mean"], row["baseline_sd"]),
            _mean_and_spread(row["current_mean"], row["current_sd"]),
            "new" if row["new"] else _signed(row["change"]),
            _interval(row["change_lower"], row["change_upper"]),
            _p_value(row["adjusted_p_value"]),
            "yes" if row["significant"] else "no",
        )
        for row in places.iter_rows(named=True)
    ]
    figures = ["riders before", "riders now", "change", "95% interval", "adjusted p"]
    names = [by, "name", *figures, "significant"]
    short = pl.DataFrame(rows, names, orient="row", infer_schema_length=None)
    return short if by == "stop" else short.drop("name")


def _short_shares(modes: pl.DataFrame) -> pl.DataFrame:
    rows = [
        (mode, f"{before:.1%}", f"{after:.1%}", _signed(difference), _interval(lower, upper), p)
        for mode, before, after, difference, lower, upper, p in modes.iter_rows()
    ]
    names = ["mode", "share before", "share now", "difference", "95% interval", "adjusted p"]
    return pl.DataFrame(rows, names, orient="row")


def _mean_and_spread(mean: float | None, spread: float | None) -> str:
    if mean is None:
        return "unknown"
    decimals = 1 if mean < 10 else 0
    return f"{mean:,.{decimals}f}" + ("" if spread is None else f" ± {spread:,.{decimals}f}")


def _signed(share: float | None) -> str:
    return "" if share is None else f"{share:+z.1%}"


def _p_value(p: float | None) -> str:
    return "" if p is None else f"{p:.3g}"


def _interval(lower: float | None, upper: float | None) -> str:
    return "" if lower is None else f"{_signed(lower)} to {_signed(upper)}"
