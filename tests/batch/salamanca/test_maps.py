from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from statsmodels.api import OLS, add_constant
from statsmodels.tsa.stattools import adfuller, coint
from statsmodels.tsa.vector_ar.vecm import coint_johansen, select_order

from benchmarks.cities import CHICAGO, MONTEVIDEO
from tapshift.batch.salamanca import maps
from tapshift.batch.salamanca.engle_granger import regress, residual_test
from tapshift.batch.salamanca.johansen import CRITICAL_TRACES, trace_test
from tapshift.batch.salamanca.sums import MOST_LAGS, Moments, slide, sums_of
from tapshift.batch.salamanca.survey import advance, survey
from tapshift.grid import Grid
from tests.support.needs import real_data
from tests.support.rhythms import first_days, on_days, scaled, town


def by_statsmodels(stop, representative):
    pair = np.column_stack([stop, representative])
    line = OLS(stop, add_constant(representative)).fit()
    lags = 1 + int(np.argmin(select_order(pair, MOST_LAGS, "co").ics["bic"][1:]))
    johansen = coint_johansen(pair, 0, lags)
    statistic, _, critical = coint(stop, representative, maxlag=MOST_LAGS, autolag="bic")
    return {
        "intercept": line.params[0],
        "slope": line.params[1],
        "r2": line.rsquared,
        "lags": lags,
        "rank": [*(johansen.lr1 > CRITICAL_TRACES), False].index(False),
        "trace_0": johansen.lr1[0],
        "trace_1": johansen.lr1[1],
        "residual_lags": adfuller(line.resid, MOST_LAGS, "n", "BIC", result_object=True).lags,
        "residual_statistic": statistic,
        "residual_critical": critical[1],
        "residuals_stationary": statistic < critical[1],
    }


def assert_agrees_with_statsmodels(surveyed, history, every=1):
    window = surveyed.panel(history).window()
    rows = surveyed.maps.drop_nulls("rank")[::every].to_dicts()
    assert rows
    for row in rows:
        pair = (window.counts_at(row[name]).ravel() for name in ("stop", "representative"))
        expected = by_statsmodels(*pair)
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("city", "minutes"), [(MONTEVIDEO, 60), (CHICAGO, 1440)])
def test_real_maps_slid_on_by_a_day_equal_statsmodels(city, minutes):
    real_data(city.name)
    history = Grid.from_frame(city.counts(), city.calendar, minutes)
    yesterday = history.between(None, city.calendar.start_of(history.intervals["day"][-1]))
    before = survey(yesterday)
    after = advance(before, before.panel(history))
    assert after.last_day > before.last_day
    assert_agrees_with_statsmodels(after, history, every=9)


def test_maps_equal_statsmodels_across_missing_days():
    history = town(each=2)
    history = scaled(history, np.nan, on_days(history, 9, 13))
    assert_agrees_with_statsmodels(survey(history), history)


def test_unrelated_random_walks_pass_about_as_rarely_as_the_level_says():
    pairs = np.random.default_rng(1).integers(-9, 10, (2000, 300, 2)).cumsum(axis=1).astype(float)
    moments = Moments.of(sums_of(pairs), pairs)
    residuals = residual_test(moments, regress(moments))
    assert 0.03 < (residuals.statistic < residuals.critical).mean() < 0.07
    assert 0.035 < (trace_test(moments).rank > 0).mean() < 0.07


@pytest.mark.parametrize("seed", range(20))
def test_sliding_gives_exactly_the_sums_of_the_new_window(seed):
    random = np.random.default_rng(seed)
    dropped, kept, added = random.integers([0, 8, 0], 30)
    pairs = random.integers(0, 50_000, (3, dropped + kept + added, 2)).astype(float)
    slid = slide(sums_of(pairs[:, : dropped + kept]), pairs, dropped, added)
    assert np.array_equal(slid, sums_of(pairs[:, dropped:]))


def test_a_new_day_is_added_without_summing_the_window_again(monkeypatch):
    history = town(days=33)
    before = survey(first_days(history, 30))
    panel = before.panel(history)
    afresh = advance(before.model_copy(update={"days": dict.fromkeys(before.days, 0)}), panel)
    monkeypatch.delattr(maps, "window_sums")
    assert_frame_equal(advance(before, panel).maps, afresh.maps, check_exact=True)


def test_an_amended_day_does_not_linger_in_the_sums():
    history = town(days=30, each=2)
    before = survey(first_days(history, 29))
    amended = scaled(history, 3, on_days(history, 20), ["shift0"])
    assert_agrees_with_statsmodels(advance(before, before.panel(amended)), amended)


def test_a_stop_that_vanishes_from_the_data_leaves_the_other_maps_right():
    history = town(days=30, each=3)
    before = survey(first_days(history, 29))
    fewer = replace(history, stops=history.stops[1:], values=history.values[:, 1:])
    after = advance(before, before.panel(fewer))
    assert history.stops[0] not in after.maps["stop"]
    assert_agrees_with_statsmodels(after, fewer)
