"""From the stored counts and incidents to the figures of a report."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl

from tapshift.arrays import Floats
from tapshift.batch.reporting.comparisons import Comparison
from tapshift.batch.reporting.losses import days_of, is_reported, late_uploads, losses
from tapshift.batch.reporting.spans import period_before, year_before
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.daytypes import DayType
from tapshift.errors import LimitError, NotEnoughDataError
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import NETWORK, UNASSIGNED, Place
from tapshift.service.reporting.findings import findings
from tapshift.service.reporting.reading import KINDS, Reading
from tapshift.service.reporting.ridership import Completeness, Reference, Ridership
from tapshift.service.workspace import Workspace
from tapshift.store.incidents import read_incidents

LONGEST_DAYS = 3653  # Ten years.

_DAY_TYPES = {name: DayType((name,)) for name in ("weekday", "saturday", "sunday", "holiday")}
_RIDERS_TO_BE_MISSED = 20  # A place that expects fewer in a day may have none by chance.


def gather(workspace: Workspace, period: Period) -> Ridership:
    _require_data(workspace, period)
    with findings(workspace, period) as results:
        return _gather(Reading(workspace, results), period)


def _gather(reading: Reading, period: Period) -> Ridership:
    calendar, stops = reading.calendar, reading.workspace.history.stops()
    earlier: dict[Reference, Period] = {
        "before": period_before(period),
        "last_year": year_before(period),
    }
    places = _places(reading, period, earlier, stops.names)
    texts = places["place"].to_list()

    edges = calendar.start_of(period.first), calendar.end_of(period.last)
    with reading.results.read() as reader:
        stored = read_incidents(reader, active_after=edges[0], hindsight=True)
    incidents = [one for one in stored if is_reported(one) and one.since < edges[1]]
    spans = [period, *(days_of(incident, calendar) for incident in incidents)]
    reach = Period(min(one.first for one in spans), max(one.last for one in spans))
    unlisted = {one.stop for incident in incidents for one in incident.moved} - set(texts)
    observed = reading.observed(reach, [*texts, *sorted(unlisted)])
    expected = reading.expected(observed)
    lost = losses(incidents, late_uploads(stored), period, observed, expected)
    observed, expected = (grid.between(*edges).narrowed(texts) for grid in (observed, expected))

    past = {name: reading.observed(span, texts) for name, span in earlier.items()}
    comparisons = {name: Comparison.like_for_like(observed, grid) for name, grid in past.items()}
    comparisons["expected"] = Comparison.of(observed, expected.values.astype(np.float64))
    places = _compared(places, comparisons).with_columns(
        # The total of a part of a period would pass for that of all.
        pl.when(pl.Series(grid.values.sum(axis=0)).is_not_nan()).then(name).alias(name)
        for name, grid in past.items()
    )
    unit = "stop" if "stop" in places["kind"] else "route"
    units = (places["kind"] == unit) & (places["id"] != UNASSIGNED)
    against: Reference = next((one for one in comparisons if comparisons[one].days[0]), "expected")
    days = _days(reading, period, observed, expected)
    return Ridership(
        period=period,
        before=earlier["before"],
        last_year=earlier["last_year"],
        timezone=calendar.timezone,
        unit=unit,
        places=places,
        days=days,
        average_days=_average_days(observed, past, comparisons),
        hours=_hours(reading.hourly(period)),
        movers=_movers(comparisons[against], places, units),
        moved_against=against,
        incidents=lost,
        completeness=_completeness(reading, days, places, observed, expected, units),
    )


def _require_data(workspace: Workspace, period: Period) -> None:
    days = workspace.history.days(measure="entries")
    if not days.where(pl.col("day").is_between(period.first, period.last)):
        held = f"{days.first}..{days.last}" if days else "none"
        raise NotEnoughDataError(f"there are no entries in {period}: the database has {held}")
    if len(period) > LONGEST_DAYS:
        raise LimitError(f"the period {period} is longer than ten years")


def _places(
    reading: Reading, period: Period, earlier: Mapping[Reference, Period], names: Mapping[str, str]
) -> pl.DataFrame:
    """Each place that had riders in any of the periods, by kind and then the busiest first."""
    totals = reading.totals(period)
    for name, span in earlier.items():
        totals = totals.join(
            reading.totals(span).rename({"riders": name}), "place", "full", coalesce=True
        )
    totals = totals.filter(pl.sum_horizontal("riders", *earlier) > 0)
    places = [Place.parse(text) for text in totals["place"]]
    totals = totals.with_columns(
        pl.col("riders", *earlier).fill_null(0),
        kind=pl.Series([place.kind for place in places]),
        id=pl.Series([place.id for place in places]),
        name=pl.Series([_name(place, names) for place in places]),
    )
    described = (pl.col("id") != UNASSIGNED).any().over("kind")
    order = pl.col("kind").cast(pl.Enum(KINDS))
    return totals.filter(described).sort(order, -pl.col("riders"), "id")


def _name(place: Place, names: Mapping[str, str]) -> str:
    if place.kind == "network":
        return "The whole network"
    if place.id == UNASSIGNED and place.kind != "stop":
        return f"No {place.kind}"
    return place.id if place.kind in ("line", "mode") else place.name(names)


def _compared(places: pl.DataFrame, comparisons: Mapping[Reference, Comparison]) -> pl.DataFrame:
    def column(values: Floats) -> pl.Series:
        return pl.Series(values, nan_to_null=True)

    judged = comparisons["expected"]
    # Its sum over fewer days would not be a figure to set beside the riders.
    covered = np.isclose(judged.riders, places["riders"], 1e-6, 0) & (judged.days == judged.days[0])
    expected = np.where(covered & covered[0], judged.reference, np.nan)
    changes = {f"vs_{name}": column(one.change).round(4) for name, one in comparisons.items()}
    return places.with_columns(
        expected=column(expected).round().cast(pl.Int64),
        **changes,
    ).select(
        *("kind", "id", "name", "riders", "expected", "vs_expected"),
        *("before", "vs_before", "last_year", "vs_last_year"),
    )


def _movers(comparison: Comparison, places: pl.DataFrame, units: pl.Series) -> pl.DataFrame:
    movers = comparison.movers(units.to_numpy(), float(np.nan_to_num(comparison.change[0])))
    figures = movers.select(
        pl.col("a_day", "reference_a_day").round().cast(pl.Int64), pl.col("change").round(4)
    )
    return places.select("id", "name")[movers["column"]].hstack(figures)


def _day_type(day: date, calendar: Calendar) -> str:
    return next(name for name, kind in _DAY_TYPES.items() if kind.includes(day, calendar))


def _by_day_type(grid: Grid) -> pl.DataFrame:
    """The network's known riders, with the `day`, `minute` and `day_type` of each interval."""
    types = {day: _day_type(day, grid.calendar) for day in grid.intervals["day"].unique()}
    return grid.intervals.with_columns(
        day_type=pl.col("day").replace_strict(types, return_dtype=pl.Enum(list(_DAY_TYPES))),
        riders=pl.Series(grid.at([NETWORK])[:, 0], dtype=pl.Float64, nan_to_null=True),
    ).drop_nulls("riders")


def _days(reading: Reading, period: Period, observed: Grid, expected: Grid) -> pl.DataFrame:
    history, calendar, day = reading.workspace.history, reading.calendar, pl.col("day")
    counted = history.counts("network", DAY_MINUTES, period).select("day", riders="entries")
    days = pl.DataFrame(
        [(one, _day_type(one, calendar), calendar.holiday(one)) for one in period.days()],
        {"day": pl.Date, "day_type": pl.String, "holiday": pl.String},
        orient="row",
    )
    data = (
        pl.when(pl.Series(np.isfinite(observed.at([NETWORK])[:, 0])))
        .then(pl.lit("whole"))
        .when(day.is_in(history.days().frame["day"].implode()))
        .then(pl.lit("partial"))
        .otherwise(pl.lit("missing"))
    )
    usual = pl.Series(expected.at([NETWORK])[:, 0], nan_to_null=True).round().cast(pl.Int64)
    days = days.with_columns(data=data).join(counted, "day", "left", maintain_order="left")
    return days.with_columns(expected=usual)


def _average_days(
    observed: Grid, past: Mapping[Reference, Grid], comparisons: Mapping[Reference, Comparison]
) -> pl.DataFrame:
    averages = _by_day_type(observed).group_by("day_type").agg(pl.mean("riders"), days=pl.len())
    for name, grid in past.items():
        then = _by_day_type(grid).group_by("day_type").agg(pl.mean("riders").alias(name))
        # No two holidays are alike, and a few days do not stand for a period.
        then = then.filter(pl.col("day_type") != "holiday", bool(comparisons[name].days[0]))
        averages = averages.join(then, "day_type", "left").with_columns(
            (pl.col("riders") / pl.col(name) - 1).round(4).alias(f"vs_{name}")
        )
    return (
        averages.sort("day_type")
        .with_columns(pl.col("riders", *past).round().cast(pl.Int64))
        .select(pl.col("day_type").cast(pl.String), "days", pl.exclude("day_type", "days"))
    )


def _hours(hourly: Grid) -> pl.DataFrame:
    """In the order of the service day."""
    rows = _by_day_type(hourly).with_columns(hour=pl.col("minute") // HOUR_MINUTES)
    start = hourly.calendar.day_starts_at
    hours = pl.DataFrame({"hour": [(start + step) % 24 for step in range(24)]})
    for (day_type,), own in rows.sort("day_type").group_by("day_type", maintain_order=True):
        mean = (pl.sum("riders") / own["day"].n_unique()).round().cast(pl.Int64)
        means = own.group_by(pl.col("hour").cast(pl.Int64)).agg(mean.alias(str(day_type)))
        hours = hours.join(means, "hour", "left", maintain_order="left").fill_null(0)
    return hours if rows.height else hours.clear()


def _completeness(
    reading: Reading,
    days: pl.DataFrame,
    places: pl.DataFrame,
    observed: Grid,
    expected: Grid,
    units: pl.Series,
) -> Completeness:
    heard = days["day"].is_in(reading.whole.frame["day"].implode()).to_numpy()
    riders, usual = (grid.values[heard][:, units.to_numpy()] for grid in (observed, expected))
    located = places.filter(kind="stop")["riders"]
    return Completeness(
        whole_days=days.filter(data="whole").height,
        partial_days=days.filter(data="partial").height,
        missing_days=days.filter(data="missing").height,
        days_with_expectation=days.filter(data="whole")["expected"].count(),
        unlocated_riders=int(places["riders"][0] - located.sum()) if len(located) else 0,
        silent_days=int(((riders == 0) & (usual >= _RIDERS_TO_BE_MISSED)).sum()),
        unknown_days=int(np.isnan(riders).sum()),
    )
