from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.mapping import fitted_values, mapped_forecast, paper_forecast
from tapshift.batch.salamanca.models import MODELS
from tapshift.batch.salamanca.pipeline import fit, refit
from tapshift.batch.salamanca.records import Runner
from tapshift.errors import NotEnoughDataError
from tapshift.execution import INLINE, no_progress
from tapshift.settings import Settings
from tapshift.settings.clusters import ClusterSettings
from tests.support.rhythms import (
    LISBON,
    QUICK_MODELS,
    day,
    first_days,
    on_days,
    scaled,
    town,
    use_quick_models,
    with_stops,
)

TOWN = town(days=50, each=3, shapes=["commuter", "shift"])
FOUR_WEEKS = first_days(TOWN, 28)


@pytest.fixture(autouse=True, scope="module")
def quick_models():
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_quick_models(monkeypatch)
        yield


@pytest.fixture(scope="module")
def first(quick_models):
    return fit(FOUR_WEEKS)


def days_of(history, first, last):
    return history.between(LISBON.start_of(day(first)), LISBON.end_of(day(last)))


def error(forecast, truth):
    return np.nansum(np.abs(forecast - truth.values)) / truth.values.sum()


def learned(state):
    return state.model_dump_json(exclude={"searched_because"})


@pytest.mark.parametrize("span", [(22, 27), (28, 35), (36, 49)], ids=["past", "next", "beyond"])
def test_every_stop_is_forecast_well_through_its_map(first, span):
    truth = days_of(TOWN, *span)
    forecast = mapped_forecast(first, truth.intervals, truth.stops)
    assert np.array_equal(np.isnan(forecast), truth.values == 0)
    assert error(forecast, truth) < 0.1


def test_a_refit_keeps_its_models_when_stand_ins_for_old_unknown_counts_move(first):
    panel = first.survey.panel(first_days(TOWN, 29))
    moved = first.model_copy(update={"seen": dict.fromkeys(first.seen, 0)})
    state = refit(moved, panel, Runner(first.settings, INLINE, no_progress))
    for record in state.records.values():
        assert (record.dropped, record.windows[-1].day) == ({}, day(28))


def test_maps_of_the_true_representatives_fit_closely(first):
    assert 0 < error(fitted_values(first.survey, TOWN), TOWN) < 0.07


def test_stops_and_hours_without_a_map_take_the_direct_forecast_and_say_so():
    steps = len(FOUR_WEEKS.values)
    halt = np.random.default_rng(0).poisson(0.3, steps)
    history = with_stops(FOUR_WEEKS, flat=np.full(steps, 7), halt=halt)
    direct = np.full((24, len(history.stops)), -1, np.float32)
    state, tomorrow = fit(history, only=[1]), days_of(TOWN, 28, 28).intervals
    values, labels = paper_forecast(state, tomorrow, history.stops, direct)
    assert labels == (
        *["direct (no model)"] * 3,
        *["mapped", "mapped", "representative"],
        *["direct (not testable)", "direct (set aside)"],
    )
    assert (values >= 0).sum(axis=0).tolist() == [0, 0, 0, 12, 12, 12, 0, 0]


def test_a_window_is_forecast_without_sight_of_its_own_day(first):
    changed = fit(scaled(FOUR_WEEKS, 1.2, on_days(FOUR_WEEKS, 27)))
    for cluster, record in first.records.items():
        ours, theirs = record.windows[-1], changed.records[cluster].windows[-1]
        assert not np.array_equal(ours.actual, theirs.actual)
        assert ours.model_dump(exclude={"actual"}) == theirs.model_dump(exclude={"actual"})


def test_nothing_is_refitted_when_nothing_has_changed(first):
    assert fit(FOUR_WEEKS, previous=first, executor=None) is first


def test_days_one_by_one_through_json_give_what_they_give_all_at_once(first):
    state = first
    for days in (29, 30, 31):
        state = Fit.model_validate_json(state.model_dump_json())
        state = fit(first_days(TOWN, days), previous=state)
    assert (state.searched_on, state.last_day) == (day(27), day(30))
    assert learned(state) == learned(fit(first_days(TOWN, 31), previous=first))


def test_a_warm_refit_is_close_to_a_fit_from_scratch(first):
    history, truth = first_days(TOWN, 31), days_of(TOWN, 31, 31)
    warm, scratch = (
        mapped_forecast(fit(history, previous=previous), truth.intervals, truth.stops)
        for previous in (first, None)
    )
    assert np.nansum(np.abs(warm - scratch)) / np.nansum(scratch) < 0.03


def test_amending_a_day_that_the_search_saw_gives_a_fit_from_scratch(first):
    amended = scaled(FOUR_WEEKS, 1.5, on_days(FOUR_WEEKS, 20), ["shift2"])
    state = fit(amended, previous=first)
    assert state.searched_because == f"the counts of {day(20)} were amended"
    assert learned(state) == learned(fit(amended))


def test_amending_a_later_day_leaves_no_trace_of_the_wrong_counts(first):
    right = first_days(TOWN, 31)
    wrong = fit(scaled(right, 0.8, on_days(right, 29), ["shift2"]), previous=first)
    assert learned(wrong) != learned(fit(right, previous=first))
    assert learned(fit(right, previous=wrong)) == learned(fit(right, previous=first))


def test_a_state_from_the_future_is_ignored(first):
    earlier = first_days(TOWN, 10)
    assert learned(fit(earlier, previous=first)) == learned(fit(earlier))


def test_steady_demand_is_searched_again_only_at_the_set_age():
    settings = ClusterSettings(search_every_days=10)
    state = fit(first_days(TOWN, 37), settings, fit(FOUR_WEEKS, settings))
    assert state.searched_on == day(27)
    assert fit(first_days(TOWN, 38), settings, state).searched_on == day(37)


def test_drift_starts_a_search_in_which_a_stop_changes_cluster(first):
    values, later = TOWN.values.copy(), on_days(TOWN, 28, 49)
    values[later, 1] = values[later, 4] + 1
    state = fit(first_days(replace(TOWN, values=values), 36), previous=first)
    assert (state.searched_because, state.searched_on) == ("drift in the maps", day(35))


def test_a_collapse_of_demand_is_drift_but_one_odd_day_is_not(first):
    history = first_days(TOWN, 35)
    collapsed = scaled(history, 0.2, on_days(history, 29, 34))
    resting = fit(first_days(collapsed, 34), previous=first)
    assert resting.searched_on == day(27)
    assert fit(collapsed, previous=resting).searched_because.startswith("drift")
    assert fit(scaled(history, 0.6, on_days(history, 29)), previous=first).searched_on == day(27)


def test_a_representative_that_closes_is_replaced(first):
    history = first_days(TOWN, 36)
    state = fit(scaled(history, 0, on_days(history, 28, 35), ["shift2"]), previous=first)
    assert "can no longer serve" in state.searched_because
    assert state.records[1].representative == "shift1"


def test_a_failing_model_drops_out_and_the_others_carry_on(monkeypatch):
    monkeypatch.setitem(MODELS, "broken", "builtins:object")
    record = fit(first_days(TOWN, 6)).records[1]
    assert list(record.dropped) == ["broken"]
    assert set(record.ahead.weights["mean"]) == set(QUICK_MODELS)


def test_with_every_model_out_there_is_no_mapped_forecast():
    state = fit(first_days(TOWN, 6), ClusterSettings(model_seconds=1e-9))
    state = fit(first_days(TOWN, 7), state.settings, state)
    assert set(state.records[1].dropped) == set(QUICK_MODELS)
    assert np.isnan(mapped_forecast(state, TOWN.intervals, TOWN.stops)).all()


def test_an_executor_gives_the_same_fit_and_progress_reaches_its_total(first):
    reports = []
    with ThreadPoolExecutor(2) as threads:
        state = fit(FOUR_WEEKS, executor=threads, progress=lambda _, *done: reports.append(done))
    assert learned(state) == learned(first)
    assert reports == sorted(reports)
    assert reports[-1] == (6, 6)


def test_four_days_are_enough_and_three_are_refused():
    assert fit(first_days(TOWN, 4)).records[1].dropped == {}
    with pytest.raises(NotEnoughDataError, match="need 4 whole days of counts, and there are 3"):
        fit(first_days(TOWN, 3))


def test_other_settings_never_reach_the_state():
    state = fit(first_days(TOWN, 4), Settings(timezone="Europe/Lisbon"))
    assert type(state.settings) is ClusterSettings
