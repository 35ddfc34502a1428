"""The checks that every model passes, and what happens to one that does not."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import inv_boxcox1p
from statsforecast.tbats import tbats_forecast

from tapshift.batch.salamanca import trials
from tapshift.batch.salamanca.models import MODELS, load_model, tbats
from tapshift.batch.salamanca.series import Series
from tapshift.batch.salamanca.trials import HORIZON_DAYS, run_trial

DAY = np.array([30, 120, 60, 40, 90, 20])
WEEK = np.array([1, 1, 1, 1, 1, 0.6, 0.4])
every_model = pytest.mark.parametrize("name", MODELS)


def riders(days, shape=DAY, seed=0):
    means = np.outer(np.resize(WEEK, days), shape).ravel()
    return Series(np.random.default_rng(seed).poisson(means).astype(float), len(shape))


@cache
def searched(name):
    return run_trial(name, None, [riders(21)], 60)


@every_model
def test_a_model_learns_the_day_and_the_week(name):
    (forecast,) = searched(name).forecasts
    truth = np.outer(np.resize(WEEK, HORIZON_DAYS), DAY)
    blind_to_weekdays = np.abs(truth - WEEK.mean() * DAY).sum()
    assert np.abs(forecast - truth.ravel()).sum() < 0.7 * blind_to_weekdays


@every_model
def test_a_refit_from_stored_parameters_repeats_the_forecast(name):
    parameters = json.loads(json.dumps(searched(name).parameters, allow_nan=False))
    refitted = run_trial(name, parameters, [riders(21)], 60)
    assert np.array_equal(refitted.forecasts, searched(name).forecasts)


@every_model
def test_a_refit_follows_new_data(name):
    (forecast,) = run_trial(name, searched(name).parameters, [riders(21, 3 * DAY)], 60).forecasts
    assert forecast.sum() == pytest.approx(3 * searched(name).forecasts[0].sum(), rel=0.15)


@every_model
@pytest.mark.parametrize(
    "series",
    [riders(3), riders(21, np.array([900])), riders(7, np.array([0, 4, 1, 0, 2]))],
    ids=["three days", "daily", "many zeros"],
)
def test_a_model_copes_with_thin_data(name, series):
    trial = run_trial(name, None, [series], 60)
    assert trial.failure is None
    assert len(trial.forecasts[0]) == HORIZON_DAYS * series.day_steps
    assert 0 <= trial.forecasts[0].min() <= trial.forecasts[0].max() < 3 * series.values.max()


def test_the_tbats_refit_agrees_with_the_library_on_the_days_it_was_searched_on(monkeypatch):
    fits, estimate = [], tbats.tbats_model_generator

    def watched(*arguments, **options):
        fits.append(estimate(*arguments, **options))
        return fits[-1]

    monkeypatch.setattr(tbats, "tbats_model_generator", watched)
    trial = run_trial("tbats", None, [riders(21)], 60)
    theirs = tbats_forecast(min(fits, key=lambda fit: fit["aic"]), 48)["mean"]
    expected = inv_boxcox1p(theirs, trial.parameters["power"])
    assert trial.forecasts[0] == pytest.approx(expected, rel=0.05)


def test_knn_averages_what_followed_the_two_nearest_days():
    values = [10, 20, 100, 200, 11, 21, 300, 400, 500, 600, 10, 21]
    forecast = load_model("knn").forecast(Series(np.array(values, float), 2), {"lags": 2}, 2)
    assert forecast.tolist() == [200, 300]


def trial_of(monkeypatch, forecast, seconds=60):
    model = SimpleNamespace(search=lambda series: {}, forecast=lambda *_: forecast())
    monkeypatch.setattr(trials, "load_model", lambda name: model)
    return run_trial("made up", None, [riders(7)], seconds)


def test_a_model_that_raises_drops_out_with_its_message(monkeypatch):
    trial = trial_of(monkeypatch, lambda: np.linalg.inv(np.zeros((2, 2))))
    assert trial.failure == "failed: Singular matrix"


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e9])
def test_a_model_that_diverges_drops_out(monkeypatch, value):
    assert "diverged" in trial_of(monkeypatch, lambda: np.full(48, value)).failure


def test_a_model_that_never_ends_is_stopped_in_any_thread(monkeypatch):
    def search_for_ever():
        while True:
            with suppress(Exception):
                sorted(range(100))

    with ThreadPoolExecutor(1) as thread:
        trial = thread.submit(trial_of, monkeypatch, search_for_ever, 0.01).result()
    assert trial.failure == "ran for more than 0.01 CPU seconds"


def test_a_real_search_is_stopped_too():
    assert "ran for more" in run_trial("tbats", None, [riders(21)], 1e-6).failure
