import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from tapshift.batch.salamanca.panel import Panel
from tapshift.batch.salamanca.series import Series
from tapshift.batch.salamanca.survey import survey
from tapshift.errors import NotEnoughDataError
from tests.support.needs import ROOT
from tests.support.rhythms import (
    HOURS,
    LISBON,
    counts_at,
    day,
    on_days,
    scaled,
    town,
    with_stops,
)

TOWN = town()
STEPS = np.arange(len(TOWN.values))


def row_of(surveyed, stop):
    return surveyed.maps.filter(stop=stop).row(0, named=True)


@pytest.mark.parametrize(
    ("counts", "reason"),
    [
        (np.full(len(STEPS), 5000), "constant"),
        ((STEPS == 22) * 900_000, "no riders in the hours of service"),
        ((STEPS == 30) * 900_000, "nearly all its riders are in one spike"),
        (on_days(TOWN, 21, 27) * counts_at(TOWN, "shift3") * 9, "opened recently"),
        (on_days(TOWN, 0, 15) * counts_at(TOWN, "shift3") * 9, "no riders lately"),
        (STEPS * 0, "no riders in the hours of service"),
    ],
)
def test_an_odd_stop_is_not_testable_and_affects_no_other(counts, reason):
    surveyed = survey(with_stops(TOWN, odd=counts))
    odd = row_of(surveyed, "odd")
    assert (odd["status"], odd["reason"], odd["cluster"]) == ("not testable", reason, None)
    assert_frame_equal(surveyed.maps.remove(stop="odd"), survey(TOWN).maps)


@pytest.mark.parametrize("original", ["shift1", "shift3"])
def test_a_copy_is_not_testable_and_affects_no_third_stop(original):
    surveyed = survey(with_stops(TOWN, twin=counts_at(TOWN, original)))
    twin = row_of(surveyed, "twin")
    assert (twin["status"], twin["reason"]) == ("not testable", f"identical to {original}")
    others = surveyed.maps.remove(stop="twin").remove(stop=original)
    assert_frame_equal(others, survey(TOWN).maps.remove(stop=original))


def test_an_exact_multiple_of_the_representative_is_not_testable():
    surveyed = survey(with_stops(TOWN, double=2 * counts_at(TOWN, "shift3")))
    assert row_of(surveyed, "double")["status"] == "representative"
    assert row_of(surveyed, "shift3")["status"] == "not testable"
    assert row_of(surveyed, "shift2")["status"] == "cointegrated"


def test_a_stop_under_one_rider_an_hour_is_set_aside():
    counts = np.random.default_rng(0).poisson(0.5, len(STEPS))
    assert row_of(survey(with_stops(TOWN, halt=counts)), "halt")["status"] == "set aside"


def test_missing_days_are_missing_and_not_zero():
    history = scaled(TOWN, np.nan, on_days(TOWN, 7, 13))
    surveyed = survey(history)
    assert len(surveyed.days) == 21
    usual = row_of(survey(TOWN), "shift1")["riders_a_day"]
    assert row_of(surveyed, "shift1")["riders_a_day"] == pytest.approx(usual, rel=0.01)
    series = Series.before(day(28), surveyed.panel(history), "shift1", 28).values.reshape(28, -1)
    assert np.array_equal(series[7:14], series[:7])


def test_a_day_cut_short_is_left_out():
    noon = LISBON.start_of(day(27)) + timedelta(hours=9)
    assert survey(TOWN.between(None, noon)).last_day == day(26)


@pytest.mark.parametrize("first", [date(2025, 3, 24), date(2025, 10, 20)])
def test_hours_stay_in_place_when_the_clocks_change(first):
    history = town(days=14, first=first)
    history = with_stops(history, clock=history.intervals["minute"].to_numpy() // 60)
    panel = Panel.of(history)
    assert len(panel.during(panel.hours).days) == 14
    assert (panel.during(HOURS).counts_at("clock") == HOURS).all()


def test_only_the_latest_weeks_are_used_however_many_there_are():
    assert sorted(survey(town(days=200, each=1)).days) == [day(n) for n in range(172, 200)]


@pytest.mark.parametrize("stops", [1, 2, 3])
@pytest.mark.parametrize("days", [2, 10])
def test_a_tiny_network_gets_an_answer(stops, days):
    surveyed = survey(town(days, stops, ["shift"]))
    assert surveyed.maps["cluster"].null_count() == 0
    assert surveyed.maps["status"].to_list().count("representative") >= 1
    assert set(surveyed.maps["reason"]) <= {None, "too few days"}


def test_one_day_or_no_usable_stop_is_refused_with_the_cause():
    with pytest.raises(NotEnoughDataError, match="need 2 whole days"):
        survey(town(days=1))
    with pytest.raises(NotEnoughDataError, match="no stop can be clustered"):
        survey(scaled(town(each=1), 0.004, on_days(TOWN, 0, 27)))


def broken_away(history):
    return dict(survey(history).maps.select("stop", "breakaway").drop_nulls().iter_rows())


@pytest.mark.parametrize(("stop", "factor"), [("shift1", 0.4), ("shift1", 2), ("shift3", 0.3)])
def test_the_stop_that_breaks_away_is_reported_even_if_it_is_the_representative(stop, factor):
    history = scaled(TOWN, factor, on_days(TOWN, 25, 27), [stop])
    assert broken_away(history) == {stop: pytest.approx(factor, rel=0.05)}


def test_one_bad_day_or_a_fall_everywhere_is_no_breakaway():
    assert not broken_away(scaled(TOWN, 0.1, on_days(TOWN, 27), ["shift1"]))
    assert not broken_away(scaled(TOWN, 0.25, on_days(TOWN, 24, 27)))


def test_no_model_library_is_imported_until_a_model_runs():
    script = (
        "import sys, tapshift.batch.salamanca.pipeline as p, tests.support.rhythms as r;"
        "p.survey(r.town());"
        "heavy = {'statsmodels', 'statsforecast', 'sklearn', 'river'} & set(sys.modules);"
        "assert not heavy, heavy"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
