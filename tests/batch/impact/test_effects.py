from datetime import date, timedelta

import pytest
from pytest import approx

from benchmarks.cities import CHICAGO
from tapshift.batch.impact.effects import estimate_impact
from tapshift.errors import NotEnoughDataError
from tests.support.needs import real_data
from tests.support.ridership import MONDAY, at, daily, sampled, scaled, true_means

COUNTS = daily(sampled(true_means(84, stops=20)))
FIRST, START = MONDAY + timedelta(days=70), at(70, 3)
USUAL = COUNTS.between(START, None).values.sum(axis=0).tolist()


@pytest.mark.parametrize("factor", [0, 0.9, 1.5])
def test_a_planted_effect_is_recovered_whatever_the_network_and_one_control_do(factor):
    counts = scaled(scaled(COUNTS, 0.85, START), 0, START, stops=slice(9, 10))
    found = estimate_impact(scaled(counts, factor, START, stops=slice(4, 5)), ["s004"], FIRST)
    assert found.own.effect == approx((factor - 1) * 0.85 * USUAL[4], abs=0.02 * USUAL[4])
    assert found.own.is_clear and "s009" not in found.controls


def test_riders_who_went_next_door_are_no_loss_to_the_network():
    counts = scaled(COUNTS, 0, START, stops=slice(4, 5))
    counts.between(START, None).values[:, 5] += COUNTS.between(START, None).values[:, 4] / 2
    found = estimate_impact(counts, ["s004"], FIRST, {"s005"})
    assert found.diversion.elsewhere["s005"] == approx(USUAL[4] / 2, rel=0.06)
    assert found.diversion.net == approx(-USUAL[4] / 2, rel=0.08)


def test_nobody_would_have_come_to_a_stop_that_had_not_opened():
    own = estimate_impact(scaled(COUNTS, 0, end=START, stops=slice(1)), ["s000"], FIRST).own
    assert (own.expected, own.effect) == (0, USUAL[0])


def test_test_taps_do_not_hide_an_opening_after_ten_days_of_data():
    counts = scaled(COUNTS, 0, end=START, stops=slice(1)).between(at(60, 3), None)
    counts.values[5:10, 0] = 2, 0, 14, 3, 9
    own = estimate_impact(counts, ["s000"], FIRST).own
    assert own.is_clear and own.effect == approx(USUAL[0], rel=0.01)
    with pytest.raises(NotEnoughDataError, match=f"first came on {FIRST}"):
        estimate_impact(counts, ["s000"], FIRST + timedelta(days=3))


def test_a_gainer_is_found_and_is_no_control_where_no_neighbours_are_known():
    counts = scaled(COUNTS, 0, START, stops=slice(4, 5))
    counts.between(START, None).values[:, 15] += COUNTS.between(START, None).values[:, 4] / 3
    found = estimate_impact(counts, ["s004"], FIRST)
    assert found.diversion.elsewhere == {"s015": approx(USUAL[4] / 3, rel=0.1)}
    assert found.control_count == 18 and found.own.expected == approx(USUAL[4], rel=0.02)


@pytest.mark.parametrize("begins", [70, 79])
def test_a_lockdown_has_no_fair_control_even_for_part_of_the_period(begins):
    with pytest.raises(NotEnoughDataError, match=r"no fair control.*-80%"):
        estimate_impact(scaled(COUNTS, 0.2, at(begins, 3)), ["s004"], FIRST)


def test_berwyn_and_lawrences_riders_went_to_wilson_and_argyle(tapshift, db, tmp_path):
    real_data(CHICAGO.name)
    counts = CHICAGO.counts()
    counts.filter(counts["time"].dt.date() > date(2020, 5, 1)).write_parquet(tmp_path / "c.parquet")
    tapshift("load", tmp_path / "c.parquet", *CHICAGO.load_arguments()[1:], "--db", db)
    asked = "--only", "40340,40770", "--current", "2021-05-16..2021-06-12", "--format", "json"
    found = tapshift("impact", *asked, "--db", db).json()
    assert {one["name"] for one in found["elsewhere"][:2]} == {"Wilson", "Argyle"}
    assert (
        found["lower"] < found["expected"] == found["observed"] - found["effect"] < found["upper"]
    )
    assert found["effect"] < found["net"] < 0
