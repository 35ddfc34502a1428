"""Daily counts, in which a disruption has one interval to show and may last for weeks."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tapshift.errors import NotEnoughDataError
from tapshift.periods import Period
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.reporting.gathering import gather
from tests.support.town import METRO, at, listed

DAY, STOP, CATEGORY = pl.col("time"), pl.col("stop"), pl.col("category")
LAST = date(2025, 11, 30)


def on(*days):
    return DAY.is_in([date(2025, 11, day) for day in days])


def load_days(town, weeks, multiple, categories=None, measure="count"):
    """Stations of 4,000 riders and more, with half as many at weekends."""
    days = pl.date_range(LAST - timedelta(weeks=weeks), LAST, eager=True)
    rows = days.to_frame("time").join(pl.DataFrame({"stop": METRO}), how="cross")
    if categories:
        rows = rows.join(pl.DataFrame({"category": categories}), how="cross")
    mean = (STOP.str.slice(1).cast(int) * 300 + 4000) * multiple
    means = rows.select(mean * pl.when(DAY.dt.weekday() > 5).then(0.5).otherwise(1)).to_series()
    riders = pl.Series(measure, np.random.default_rng(0).poisson(means))
    rows.with_columns(riders).write_parquet(file := town.folder / "days.parquet")
    town.workspace.clock.time = at(2, 0, month=12)
    load(town.workspace, LoadOptions(files=(file,)))


def drops(town, first, last):
    return [one for one in town.replay(at(first, 3), at(last, 3)) if one.kind != "shift"]


def test_what_last_year_foretold_is_no_page_and_a_closure_still_is(new_town):
    recess = (DAY.dt.month() == 11) & (DAY.dt.week() >= 46) & (STOP == "M03")
    closed = DAY.is_in([date(2024, 11, 21), date(2025, 11, 20)]) & (STOP == "M09")
    load_days(new_town, 66, pl.when(recess).then(0.45).when(closed).then(0.09).otherwise(1))
    pages = [one for one in new_town.replay(at(9, 3), at(23, 3)) if one.severity != "minor"]
    assert [listed(one) for one in pages] == [{"M09": "down"}]


def test_a_storm_is_news_although_last_year_had_one_in_the_week_after(new_town):
    storms = DAY.is_in([date(2024, 11, 28), date(2025, 11, 20)])
    load_days(new_town, 66, pl.when(storms).then(0.8).otherwise(1))
    assert [(one.kind, one.since) for one in drops(new_town, 19, 21)] == [("network", at(20, 3))]


@pytest.mark.parametrize("stops", [["M05"], ["M05", "M06"]])
def test_a_stop_that_reopens_at_its_low_level_goes_back_to_the_older_incident(new_town, stops):
    low = pl.when(STOP.is_in(stops) & (date(2025, 11, 10) <= DAY)).then(0.45).otherwise(1)
    load_days(new_town, 10, pl.when(on(18) & (STOP == "M05")).then(0).otherwise(low))
    works, closure = drops(new_town, 10, 27)
    assert (closure.since, closure.resolved_at) == (at(18, 3), at(20, 3, 1))
    assert closure.resolution.startswith("It is back at the low level of an earlier incident")
    assert [one.level for one in works.stops] == approx([0.45] * len(stops), abs=0.03)
    assert (works.since, works.resolved_at) == (at(10, 3), None)


def test_a_failing_pass_is_split_between_the_reports_that_it_spans(new_town):
    failing = (CATEGORY == "pass") & on(13, 14, 15, 16, 17, 18)
    load_days(new_town, 6, pl.when(failing).then(0).otherwise(1), ["pass", "single"])
    weeks = (Period(date(2025, 11, day), date(2025, 11, day + 6)) for day in (10, 17))
    lost = [gather(new_town.workspace, week).incidents["riders"].sum() for week in weeks]
    a_day = sum(4000 + 300 * number for number in range(len(METRO)))
    assert lost == approx([-3 * a_day, -2 * a_day], rel=0.03)


def test_a_replay_of_exits_alone_says_why_it_cannot_judge(new_town):
    load_days(new_town, 3, 1, measure="exits")
    with pytest.raises(NotEnoughDataError, match="only exits"):
        drops(new_town, 20, 21)
