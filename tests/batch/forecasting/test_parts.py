from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tapshift.batch.baseline.expected import ForecastInput
from tapshift.batch.baseline.past import Past
from tapshift.batch.baseline.smoothing import smooth
from tapshift.batch.forecasting.boosting import Booster
from tapshift.batch.forecasting.direct import sample_of, trials
from tapshift.batch.forecasting.quantiles import count_quantile
from tapshift.batch.forecasting.scoring import running_ratio, score
from tests.support.ridership import at, error, sampled, true_means


@pytest.mark.parametrize("probability", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("dispersion", [1.01, 1.5, 3.0])
def test_quantiles_are_the_negative_binomials(dispersion, probability):
    means = np.geomspace(0.05, 5000, 300)
    exact = stats.nbinom.ppf(probability, means / (dispersion - 1), 1 / dispersion)
    ours = count_quantile(means, np.array(dispersion), probability).round()
    assert abs(ours - exact)[means > 1].max() <= 1
    assert (ours == exact).mean() > (0.9 if probability == 0.5 else 0.6)


def test_smoothing_follows_a_wandering_level_and_averages_a_steady_one():
    random, days = np.random.default_rng(0), np.arange(42)
    noise = random.normal(size=(42, 200))

    def forecast(series):
        return smooth(days, series, np.ones((43, 42)), np.ones(series.shape), lead=1)

    assert abs(forecast(noise)).mean() < 0.2
    assert abs(forecast(noise.cumsum(axis=0)) - noise.sum(axis=0)).mean() < 0.5


@pytest.fixture(scope="module")
def record():
    given = ForecastInput.of(sampled(true_means(21, stops=40)), at(21, 3), at(22, 3), None)
    return trials(given, sample_of(given), boost=True)


def with_busy_hours_raised(hindcast):
    factor = np.where(hindcast.profile.mean > 150, 1.3, 0.8)
    return replace(hindcast, truth=hindcast.truth * factor)


def test_boosting_learns_a_bias_that_the_profile_has(record):
    *past, last = map(with_busy_hours_raised, record[:-2])
    corrected = Booster.fit(past).correct(last.profile, last.profile.mean)
    assert error(corrected, last.truth) < 0.85 * error(last.profile.mean, last.truth)


def test_boosting_is_dropped_when_its_lesson_no_longer_holds(record):
    assert Booster.fit([*map(with_busy_hours_raised, record[:-4]), *record[-4:]]) is None


def test_scores_count_a_missing_row_as_no_riders_and_judge_busy_hours_only():
    forecasts = pl.DataFrame(
        [(0, "a", 30, 20, 40, 30.0), (0, "b", 50, 40, 60, 50.0), (0, "c", 2, 0, 5, 2.0)],
        ["time", "stop", "forecast", "lower", "upper", "mean"],
        orient="row",
    )
    counts = pl.DataFrame({"time": 0, "stop": ["a", "c", "new"], "actual": [40, 3, 9]})
    expected = {"riders": 43, "absolute_error": 61, "judged": 2, "covered": 1}
    assert score(forecasts, counts) == expected


def test_the_running_ratio_is_that_of_the_last_28_days_sums():
    parts, wholes = np.random.default_rng(0).integers(1, 1000, (2, 50))
    ratio = running_ratio(pl.Series(parts), pl.Series(wholes))
    assert ratio == pytest.approx(parts[-28:].sum() / wholes[-28:].sum(), abs=1e-6)
    assert running_ratio(pl.Series([0]), pl.Series([0])) is None


def test_a_stop_of_a_large_network_gets_the_same_forecast_beside_a_sample():
    past = Past.of_stops(sampled(true_means(15, stops=1300, peak=40)), at(15, 3))
    few = past.around(["s701"])
    whole, quick = (one.expect(at(15, 3), at(16, 3)).parts.at(["s701"]) for one in (past, few))
    assert len(few.parts.stops) < 400
    assert quick == pytest.approx(whole, rel=0.02, abs=0.1)
