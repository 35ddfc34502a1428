from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2, ttest_ind
from statsmodels.stats.multitest import multipletests

from tapshift.batch.comparison import compare_periods, compare_shares
from tapshift.batch.demand import DemandTable, daily_demand
from tapshift.calendar import Calendar
from tapshift.errors import InputError, NotFoundError
from tests.support.orders import table_of


def test_tests_and_intervals_agree_with_scipy_and_statsmodels():
    random = np.random.default_rng(0)
    before = random.normal(500, 40, (15, 8))
    after = random.normal(500 + 12 * np.arange(8), 25, (9, 8))
    before[3, 2] = np.nan
    found = compare_periods(table_of(before, after)).sort("place")
    welch = ttest_ind(after, before, equal_var=False, nan_policy="omit")
    for column, expected in {
        "baseline_sd": np.nanstd(before, axis=0, ddof=1),
        "change": after.mean(axis=0) / np.nanmean(before, axis=0) - 1,
        "difference_lower": welch.confidence_interval().low,
        "difference_upper": welch.confidence_interval().high,
        "p_value": welch.pvalue,
        "adjusted_p_value": multipletests(welch.pvalue, method="holm")[1],
    }.items():
        np.testing.assert_allclose(found[column], expected, rtol=1e-7)


def test_the_interval_of_a_change_holds_the_truth_19_times_in_20():
    random = np.random.default_rng(1)
    table = table_of(random.normal(200, 30, (15, 4000)), random.normal(150, 30, (12, 4000)))
    found = compare_periods(table)
    covered = (found["change_lower"] <= -0.25) & (found["change_upper"] >= -0.25)
    assert covered.mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("days", [2, 3, 4, 20])
@pytest.mark.parametrize("riders", [3, 150])
def test_unchanged_networks_seldom_have_any_significant_place(days, riders):
    random = np.random.default_rng(2)

    def has_a_finding():
        usual = riders * random.lognormal(0, 1.5, 300)
        periods = random.poisson(usual * random.lognormal(0, 0.1, (2, days, 300)))
        return compare_periods(table_of(*periods))["significant"].any()

    assert sum(has_a_finding() for _ in range(40)) <= 4


def test_a_collapse_over_four_uneven_days_is_significant_among_many_places():
    before, after = np.random.default_rng(3).poisson(500, (2, 4, 150))
    before[:, 0], after[:, 0] = [9000, 12000, 10500, 13000], [400, 450, 430, 500]
    found = compare_periods(table_of(before, after)).filter("significant")
    assert found["place"].to_list() == ["P0"]
    assert found["adjusted_p_value"][0] > 0.05


def test_empty_new_closed_and_constant_places_get_honest_answers():
    found = compare_periods(table_of([[0, 0, 90, 1]] * 6, [[0, 70, 0, 2]] * 6)).sort("place")
    assert found.select("change", "significant").rows() == [
        (None, False),
        (None, True),
        (-1, True),
        (1, False),
    ]


def test_a_few_empty_days_do_not_prove_that_a_quiet_stop_lost_everybody():
    found = compare_periods(table_of([[1], [0], [2], [1], [1], [1]], [[0]] * 6)).row(0, named=True)
    assert (found["change_lower"], found["significant"]) == (-1, True)
    assert found["change_upper"] == pytest.approx(chi2.ppf(0.975, 2) / 2 / 6 - 1)


def test_one_day_gives_a_change_but_no_test():
    found = compare_periods(table_of([[10]], [[20], [22]])).row(0, named=True)
    assert (found["change"], found["change_lower"], found["p_value"]) == (1.1, None, None)


def test_shares_are_of_the_periods_sums():
    found = compare_shares(table_of([[10, 90], [90, 110]], [[50, 50], [100, 100]])).sort("place")
    assert found["baseline_share"].to_list() == pytest.approx([1 / 3, 2 / 3])
    assert found["difference"].to_list() == pytest.approx([1 / 6, -1 / 6])


def test_a_frame_of_counts_becomes_service_days_in_a_band_of_hours():
    times = [(3, 8), (3, 23), (4, 1), (10, 23), (11, 12), (11, 23)]
    counts = pl.DataFrame(
        {
            "time": [datetime(2025, 6, day, hour) for day, hour in times],
            "stop": ["A", "A", "A", "A", "A", "B"],
            "count": [100, 20, 3, 7, 100, 9],
        }
    )
    lisbon = Calendar("Europe/Lisbon", "PT")
    demand = daily_demand(counts, lisbon, "22-02")
    table = DemandTable.from_frame(
        demand, "2025-06-02..2025-06-08", "2025-06-09..2025-06-15", calendar=lisbon
    )
    # 4 and 5 June have no data, and 10 June is a holiday.
    assert (table.baseline_days, table.current_days) == ((date(2025, 6, 3),), (date(2025, 6, 11),))
    assert table.daily().rows() == [("A", [23], [0]), ("B", [0], [9])]
    with pytest.raises(NotFoundError, match="'C'"):
        table.only(["A", "C"])


def test_null_riders_are_missing_and_negative_ones_are_refused():
    days = [date(2025, 6, 3), date(2025, 6, 4)]
    demand = pl.DataFrame({"day": days, "place": ["A", "A"], "riders": [None, 4]})
    assert DemandTable.on_days(demand, days[:1], days[1:]).daily().rows() == [("A", [None], [4])]
    with pytest.raises(InputError, match="negative"):
        DemandTable.on_days(demand.with_columns(riders=-1), days[:1], days[1:])
