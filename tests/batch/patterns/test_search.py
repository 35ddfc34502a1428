from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import fisher_exact

from benchmarks import patterns as benchmark
from benchmarks.cities import CHICAGO
from tapshift.batch.patterns import find_patterns, search, swaps
from tapshift.batch.patterns.daysets import as_integers
from tapshift.batch.patterns.fisher import fisher_tails
from tapshift.batch.patterns.permutations import dealt_baselines
from tapshift.batch.patterns.split import Split
from tapshift.errors import InputError, LimitError
from tapshift.settings.watches import PatternRules
from tests.support.needs import real_data
from tests.support.orders import days_holding, random_table, swaps_by_brute_force, table_of

SHAPES = [(4, 4), (5, 3), (3, 7), (8, 6), (15, 4), (40, 33)]
LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
USUAL = np.array([100, 200, 400, 800, 1600])


def significant_swaps(table, rules):
    split = Split(len(table.baseline_days), len(table.current_days), rules.min_support)
    days = range(len(table.values))
    deals = [{d for d in days if bits >> d & 1} for bits in as_integers(dealt_baselines(split))]
    assert {len(deal) for deal in deals} == {split.baseline_days}
    found = swaps_by_brute_force(table, deals, rules.margin, rules.min_support)
    return {pair: p for pair, p in found.items() if p <= rules.max_p}


@pytest.mark.parametrize("seed", range(24))
def test_movers_and_patterns_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr(swaps, "_BLOCK_PLACES", 3)
    monkeypatch.setattr(swaps, "_BATCH_WORDS", 10)
    table = random_table(seed, 9, SHAPES[seed % len(SHAPES)])
    support = 0.625 if seed % 5 == 0 else 0.75
    rules = PatternRules(min_support=support, min_lift=0, max_p=0.05 if seed % 4 else 1)
    expected = significant_swaps(table, rules)
    before, after = np.nanmedian(table.baseline, axis=0), np.nanmedian(table.current, axis=0)
    growth = np.log((after + 1) / (before + 1))
    departure = growth - np.median(growth[before + after > 0])
    blamed = defaultdict(list)
    for pair, p in expected.items():
        blamed[max(pair, key=lambda at: (round(abs(departure[at]), 12), abs(growth[at])))].append(p)
    ranked = sorted(blamed, key=lambda at: (-len(blamed[at]), -abs(departure[at])))

    found = find_patterns(table, rules)

    assert found.movers.select("stop", "direction", "swaps", "p_value").rows() == [
        (f"P{at}", "up" if departure[at] > 0 else "down", len(blamed[at]), min(blamed[at]))
        for at in ranked
    ]
    assert set(found.movers["stop"]) <= {p for order in found.patterns["order"] for p in order}
    for pattern in found.patterns.iter_rows(named=True):
        order, mover = [int(place[1:]) for place in pattern["order"]], int(pattern["mover"][1:])
        assert pattern["baseline_support"] == len(days_holding(table.baseline, order))
        assert pattern["current_support"] == len(days_holding(table.current, order))
        period = pattern["period"]
        assert pattern[f"{period}_support"] >= support * len(getattr(table, period))
        behind = [expected.get((mover, at)) or expected[at, mover] for at in order if at != mover]
        assert pattern["p_value"] == max(behind)
        assert len(order) <= 6


def test_fisher_tails_agree_with_scipy():
    for own, other in np.ndindex(8, 6):
        expected = fisher_exact([[own, 7 - own], [other, 5 - other]], alternative="greater")
        assert fisher_tails(7, 5)[own, other] == pytest.approx(expected.pvalue)


def test_a_fall_that_is_the_same_everywhere_is_no_pattern():
    random = np.random.default_rng(0)
    usual = random.lognormal(5, 1.5, 300)
    table = table_of(random.poisson(usual, (15, 300)), random.poisson(usual / 4, (12, 300)))
    found = find_patterns(table)
    assert found.conclusive
    assert found.movers.is_empty()
    assert found.patterns.is_empty()


@pytest.mark.parametrize("days", [(3, 3), (1, 6), (2, 2)])
def test_too_few_days_are_said_to_be_so(days):
    found = find_patterns(table_of([USUAL] * days[0], [USUAL[::-1]] * days[1]))
    assert not found.conclusive
    assert found.movers.is_empty()
    assert "Too few days for any result to be significant" in found.notes[0]


def test_a_baseline_four_times_as_long_still_gives_patterns_of_both_periods():
    found = find_patterns(table_of([USUAL] * 16, [[100, 200, 400, 800, 300]] * 4))
    assert found.patterns.select("period", "order", "lift", "balanced_lift").rows() == [
        ("baseline", ["P2", "P3", "P4"], 1.25, 2),
        ("current", ["P4", "P2", "P3"], 5, 2),
    ]


def test_a_sentence_has_names_and_riders_a_day():
    table = table_of([USUAL] * 8, [[100, 200, 400, 800, 600]] * 6)
    found = find_patterns(table, names={"P4": "Rossio", "P3": "Alameda"})
    assert found.patterns["sentence"][1] == (
        "Rossio went from 1,600 to 600 riders a day (-62%) and is now quieter than Alameda (800). "
        "The new order Rossio < Alameda held on 0 of 8 baseline days and 6 of 6 current days."
    )


def test_a_swap_within_a_subset_is_put_down_by_the_whole_networks_change():
    table = table_of([USUAL] * 8, [[25, 50, 100, 800, 400]] * 6).only(["P3", "P4"])
    assert find_patterns(table).movers.select("stop", "direction").rows() == [("P3", "up")]


def test_each_period_may_be_a_year():
    found = find_patterns(table_of([USUAL] * 366, [[300, 200, 400, 800, 1600]] * 365))
    assert found.patterns.select("baseline_support", "current_support").rows() == [
        (366, 0),
        (0, 365),
    ]


def test_rules_and_sizes_that_cannot_work_are_refused():
    table = table_of([USUAL] * 8, [USUAL] * 8)
    with pytest.raises(InputError, match="minimum support"):
        find_patterns(table, PatternRules(min_support=0.5))
    with pytest.raises(InputError, match="max-p"):
        find_patterns(table, PatternRules(max_p=0.0001))
    with pytest.raises(LimitError, match="--only"):
        find_patterns(table_of(np.ones((1, 50_001)), np.ones((1, 50_001))))


def test_a_pool_and_dask_give_what_one_process_gives(monkeypatch):
    from distributed import Client

    table = benchmark.upheaval(300)
    inline = find_patterns(table)
    assert inline.movers.height > 50
    monkeypatch.setattr(search, "_SPREAD_FROM_COMPARISONS", 0)
    with (
        ProcessPoolExecutor(2, get_context("spawn")) as pool,
        Client(processes=False, n_workers=2, **LOOPBACK) as dask,
    ):
        for executor in (pool, dask.get_executor()):
            spread = find_patterns(table, executor=executor)
            assert_frame_equal(spread.movers, inline.movers)
            assert_frame_equal(spread.patterns, inline.patterns)


@pytest.fixture(scope="module")
def calm():
    real_data("chicago")
    return benchmark.table_of(CHICAGO, *benchmark.CALM)


def test_shuffled_days_seldom_report_anything(calm):
    assert benchmark.false_alarms(calm, 200, PatternRules()) <= 0.02


@pytest.mark.parametrize(("factor", "least"), [(2, 0.95), (1.5, 0.85), (1.3, 0.6)])
def test_planted_changes_are_found(calm, factor, least):
    recall, precision = benchmark.planted(calm, factor, 40, PatternRules())
    assert recall >= least
    assert precision >= 0.99


def test_thinning_every_count_reports_nothing():
    real_data("montevideo")
    assert benchmark.thinned_movers(seed=0) == 0


def test_a_place_that_is_missing_throughout_troubles_no_other():
    table = table_of([USUAL] * 8, [[300, 200, 400, 800, 1600]] * 6)
    values = table.values.copy()
    values[:, 4] = np.nan
    assert find_patterns(replace(table, values=values)).movers["stop"].to_list() == ["P0"]
