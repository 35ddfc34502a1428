"""Towns in which places open, close and run for a season, and the data starts at any hour."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from tapshift.batch.baseline.expected import expected_riders
from tapshift.grid import Grid
from tests.support.ridership import LISBON, as_rows, at, daily, error, sampled, scaled, true_means

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STEADY, ERRATIC = 10, 14


def timetables(random, days):
    """Factors by day and erratic place."""
    weekday, day = np.array([one.weekday() for one in days]), np.arange(len(days))

    def one():
        first, last = np.sort(random.integers(0, len(days) + 5, 2))
        within = (first <= day) & (day < last)
        spans = [
            day >= first,
            day < last,
            within,
            ~within,
            (first <= day) & (day < first + random.integers(1, 5)),
            random.random(len(days)) < 0.1,
            np.where(within, random.choice([0.3, 3, 15]), 1),
            np.where(within, weekday < 5, weekday >= 5),
        ]
        weeks = [True, True, weekday < 5, weekday >= 5, weekday == random.integers(7)]
        runs = spans[random.integers(len(spans))] * weeks[random.integers(len(weeks))]
        return np.maximum(runs, random.choice([0, 0, 0.002]))

    return np.column_stack([one() for _ in range(ERRATIC)])


@pytest.mark.parametrize("seed", range(40))
def test_expectations_stay_within_reach_and_steady_places_are_undisturbed(seed):
    random, minutes = np.random.default_rng(seed), 1440 if seed % 2 else 60
    length = int(random.integers(16, 130 if minutes == 1440 else 50))
    first = date(2025, 1, 6) + timedelta(days=int(random.integers(7)))
    means = true_means(length + 7, STEADY + ERRATIC, first=first)
    days = means.intervals["day"]
    factors = timetables(random, days.unique().sort())[days.rle_id().to_numpy()]
    means.values[:, :ERRATIC] *= 0.3 * factors.astype(np.float32)
    start = LISBON.start_of(first + timedelta(days=length))
    begins, ends = (timedelta(hours=int(hours)) for hours in random.integers(0, 24, 2))
    counts = sampled(means, seed).between(LISBON.start_of(first) + begins, start - ends)
    history = Grid.from_frame(as_rows(counts), LISBON, minutes, end=start)

    expected = expected_riders(history, start, LISBON.start_of(days[-1] + timedelta(days=1)))
    carried = counts.narrowed(history.stops).by_day().max(axis=0)
    # A place first seen on a Sunday keeps its share of the network on Monday.
    assert (expected.by_day().max(axis=0) <= 4 * carried + 10).all()
    steady, ordinary = (
        means.stops[ERRATIC:],
        [not LISBON.holiday(day) for day in days.unique()[-7:]],
    )
    truth = means.between(start, None).narrowed(steady).by_day()
    assert error(expected.narrowed(steady).by_day()[ordinary], truth[ordinary]) < 0.1


@pytest.mark.parametrize("factor", [0.45, 2])
@pytest.mark.parametrize("weekday", [0, 3])
def test_a_new_level_holds_on_every_day_however_long_ago_it_began(factor, weekday):
    means = scaled(true_means(77), factor, at(35 + weekday, 3), stops=slice(2))
    counts = sampled(means)
    for day in range(42, 70, 2):
        start, end = at(day, 3), at(day + 7, 3)
        ratios = expected_riders(counts, start, end).by_day() / means.between(start, end).by_day()
        assert abs(ratios[:, :2] - 1).max() < 0.13, day


@pytest.mark.parametrize("runs_on", [(6, 7), (1, 2, 3, 4, 7), (2,)])
@pytest.mark.parametrize("by_day", [False, True])
def test_a_route_is_expected_on_the_weekdays_that_it_runs_and_on_no_other(runs_on, by_day):
    means = true_means(49)
    means.values[~means.intervals["day"].dt.weekday().is_in(runs_on).to_numpy(), -1] = 0
    counts = daily(sampled(means)) if by_day else sampled(means)
    week = expected_riders(counts, at(40, 3), at(47, 3)).by_day()[:, -1]
    assert week == pytest.approx(means.between(at(40, 3), at(47, 3)).by_day()[:, -1], rel=0.1)


@pytest.mark.parametrize("runs_on_holidays", [False, True])
@pytest.mark.parametrize("shut_on", [7, 5], ids=["Sundays", "the holidays' weekday"])
def test_a_stop_with_a_day_off_is_expected_on_holidays_as_it_has_been(shut_on, runs_on_holidays):
    means = true_means(112)
    days = means.intervals["day"]
    holidays = np.array([bool(LISBON.holiday(day)) for day in days])
    shut = np.where(holidays, not runs_on_holidays, days.dt.weekday() == shut_on)
    means.values[shut, -1] = 0
    start, end = at(date(2025, 4, 25), 3), at(date(2025, 4, 26), 3)
    expected = expected_riders(daily(sampled(means)), start, end).values[0, -1]
    assert expected == pytest.approx(means.between(start, end).by_day()[0, -1], rel=0.3)


def test_a_weekday_that_is_excluded_for_weeks_on_end_is_still_a_day_of_service():
    counts = daily(sampled(true_means(70)))
    hidden = np.zeros(counts.values.shape, np.bool_)
    hidden[41::7] = True
    usual, spared = (
        expected_riders(counts, at(76, 3), at(77, 3), exclude=mask).values
        for mask in (None, hidden)
    )
    assert spared == pytest.approx(usual, rel=0.1)


@pytest.mark.parametrize(("stops", "days"), [(1, [27]), (5, [12, 19]), (5, [26, 27])])
def test_wild_counts_change_no_expectation(stops, days):
    counts = daily(sampled(true_means(28, stops)))
    wild = replace(counts, values=counts.values.copy())
    wild.values[days, 0] = 99_999_999
    clean, spoilt = (expected_riders(grid, at(28, 3), at(35, 3)).values for grid in (counts, wild))
    assert spoilt == pytest.approx(clean, rel=0.08)


def test_one_stop_that_rises_tenfold_leaves_the_others_weekends_alone():
    counts = sampled(true_means(33, stops=5))
    risen = scaled(counts, 10, at(30, 3), stops=slice(4, 5))
    usual, beside = (
        expected_riders(grid, at(33, 3), at(36, 3)).by_day() for grid in (counts, risen)
    )
    assert beside[:, :4] == pytest.approx(usual[:, :4], rel=0.05)
