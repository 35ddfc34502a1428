from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tapshift.coverage import Coverage, days_with_data
from tests.support.ridership import LISBON, MONDAY, at, sampled, scaled, true_means

COUNTS = sampled(true_means(35, stops=3))


def coverage(grid, until=None):
    totals = grid.intervals.with_columns(riders=grid.values.sum(axis=1)).filter(
        pl.col("riders") > 0
    )
    return Coverage.of(totals, LISBON, until)


def partial(grid):
    found = coverage(grid)
    return [day - (MONDAY - date(1970, 1, 1)).days for day in found.days if day not in found.whole]


@pytest.mark.parametrize(
    ("riders", "kept"),
    [
        ([9000, 99_999_999], 2),
        ([9000] * 30 + [99_999_999], 31),
        ([9000] * 5 + [3] * 200, 5),
        ([2_000_000] * 9 + [500], 9),
        ([1, 9000], 1),
        ([4, 7], 2),
    ],
)
def test_neither_a_wild_count_nor_many_stray_days_decide_which_days_have_data(riders, kept):
    days = [date(2025, 1, 1) + timedelta(days=number) for number in range(len(riders))]
    assert len(days_with_data(pl.DataFrame({"day": days, "riders": riders}))) == kept


@pytest.mark.parametrize(
    ("start", "end", "days"),
    [
        (None, at(0, 9), [0]),
        (at(34, 16), None, [34]),
        (at(15, 9), at(15, 14), [15]),
        (at(15, 14), at(17, 10), [15, 17]),
        (at(15, 1), at(15, 5), []),
    ],
    ids=["begins late", "ends early", "a hole", "an outage", "a quiet night"],
)
def test_a_day_is_partial_if_it_lacks_hours_that_carry_riders(start, end, days):
    cut = scaled(COUNTS, 0, start, end)
    assert partial(cut) == days
    known = coverage(cut).covers(COUNTS.intervals, 60)
    assert (COUNTS.values - cut.values)[known].sum() < 0.001 * COUNTS.values.sum()
    assert (
        COUNTS.values[~known].sum() < (COUNTS.values - cut.values).sum() + 0.02 * cut.values.sum()
    )


def test_short_sundays_a_curfew_and_a_lockdown_are_whole_days():
    grid = scaled(COUNTS, 0.1, at(28, 3))
    hour, day = grid.intervals["minute"].to_numpy() // 60, grid.intervals["day"]
    grid.values[(day.dt.weekday() == 7).to_numpy() & ~np.isin(hour, range(11, 17))] = 0
    grid.values[(day >= MONDAY + timedelta(days=22)).to_numpy() & (hour >= 18)] = 0
    assert partial(grid) == []


def test_a_day_under_way_is_covered_so_far_and_not_whole():
    so_far = COUNTS.between(None, at(20, 11))
    found = coverage(so_far, at(20, 11))
    assert found.covers(so_far.intervals, 60).all()
    assert found.whole.tolist() == found.days[:-1].tolist()


@pytest.mark.parametrize(
    ("days", "lacking"),
    [([15, 16], [15, 16]), ([15, 16, 17], []), ([33, 34], []), ([19, 20, 26, 27], [])],
    ids=["two mornings", "three", "the newest two", "two weekends"],
)
def test_two_missing_mornings_are_no_change_of_timetable(days, lacking):
    cut = COUNTS
    for day in days:
        cut = scaled(cut, 0, at(day, 3), at(day, 12))
    assert partial(cut) == lacking
