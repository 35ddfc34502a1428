"""A year ahead, on made-up years whose true means are known."""

from datetime import date, timedelta

import numpy as np
import pytest

from tapshift.batch.baseline.past import Past
from tapshift.batch.baseline.seasons import year_ahead
from tapshift.batch.forecasting.totals import Totals
from tapshift.grid import Grid
from tests.support.ridership import LISBON, error, sampled, scaled

NEW_YEAR = LISBON.start_of(date(2025, 1, 1))
CAMPUS = 0


def true_days(first, growth=0.0):
    """Through 2025. August is quiet, holidays are Sundays, and one stop empties in July too."""
    intervals = LISBON.intervals(LISBON.start_of(first), LISBON.end_of(date(2025, 12, 31)), 1440)
    days = intervals["day"].to_list()
    shares = [
        0.4 if LISBON.holiday(day) else [1, 1, 1, 1, 1, 0.6, 0.4][day.weekday()] for day in days
    ]
    months = np.array([day.month for day in days])
    network = shares * np.where(months == 8, 0.7, 1) * (1 + growth) ** (np.arange(len(days)) / 365)
    means = np.outer(network, np.geomspace(2000, 9000, 12)).astype(np.float32)
    means[months == 7, CAMPUS] *= 0.4
    return Grid(intervals, tuple(f"s{number}" for number in range(12)), means, 1440, LISBON)


def forecast(means):
    year = year_ahead(sampled(means).between(None, NEW_YEAR), 365)
    return year.mean, means.between(NEW_YEAR, None).values


def test_terms_growth_and_holidays_that_move_are_foreseen():
    mean, truth = forecast(true_days(date(2022, 1, 1), growth=0.06))
    assert error(mean, truth) < 0.04
    good_friday, last_years = (
        date(2025, *day).timetuple().tm_yday - 1 for day in [(4, 18), (3, 28)]
    )
    assert mean[[good_friday, last_years]].sum(axis=1) == pytest.approx(
        truth[[good_friday, last_years]].sum(axis=1), rel=0.06
    )
    assert mean[185:208, CAMPUS].sum() == pytest.approx(truth[185:208, CAMPUS].sum(), rel=0.15)
    assert (
        mean[-90:].sum() > 1.02 * sampled(true_days(date(2022, 1, 1), 0.06)).values[-455:-365].sum()
    )


@pytest.mark.parametrize("first", [date(2022, 1, 1), date(2024, 1, 1), date(2024, 9, 1)])
@pytest.mark.parametrize("factor", [0, 0.4, 2])
def test_a_lasting_change_holds_all_year_and_is_no_season(first, factor):
    mean, truth = forecast(scaled(true_days(first), factor, NEW_YEAR - timedelta(weeks=6), None, 5))
    for quarter in (slice(90), slice(-90, None)):
        assert mean[quarter, 5].sum() == pytest.approx(truth[quarter, 5].sum(), rel=0.1)


def test_last_years_works_and_lockdown_are_not_repeated():
    spring = LISBON.start_of(date(2024, 3, 1)), LISBON.start_of(date(2024, 5, 1))
    for stops, factor, first in [(3, 0, date(2024, 1, 1)), (slice(None), 0.2, date(2021, 1, 1))]:
        mean, truth = forecast(scaled(true_days(first), factor, *spring, stops))
        assert error(mean[60:120], truth[60:120]) < 0.08


def test_a_summer_route_comes_back_for_its_summer():
    means = true_days(date(2022, 1, 1))
    means.values[~means.intervals["day"].dt.month().is_in([6, 7]).to_numpy(), 4] = 0
    mean, truth = forecast(means)
    assert mean[:140, 4].sum() == mean[230:, 4].sum() == 0
    assert mean[160:205, 4].sum() == pytest.approx(truth[160:205, 4].sum(), rel=0.1)


def test_totals_add_up_and_their_intervals_widen_without_a_year():
    def totals(first, kind, every):
        past = Past.of_stops(sampled(true_days(first)), NEW_YEAR)
        return Totals(past, past, NEW_YEAR, LISBON.start_of(date(2026, 1, 1))).of(kind, every, None)

    long, short = date(2022, 1, 1), date(2024, 9, 1)
    days, months = totals(long, "stop", "day"), totals(long, "network", "month")
    assert months.mean[1, 0] == pytest.approx(days.mean[31:59].sum(), rel=1e-4)
    truth = sampled(true_days(long)).values[-365:]
    assert 0.85 < ((days.lower <= truth) & (truth <= days.upper)).mean() < 0.97
    width = (months.upper - months.lower)[4, 0]
    assert width < (days.upper - days.lower)[120:151].sum() / 2
    unsure = totals(short, "network", "month")
    assert ((unsure.upper - unsure.lower)[4, 0] > 3 * width, unsure.methods) == (
        True,
        ("no season",),
    )
