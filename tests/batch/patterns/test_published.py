from math import ceil, factorial

import numpy as np
import pytest
from prefixspan import PrefixSpan
from scipy.stats import binom, fisher_exact

from tapshift.batch.patterns import closed, find_all_patterns
from tapshift.batch.patterns.closed import closed_orders
from tapshift.errors import LimitError
from tapshift.settings.watches import PatternRules
from tests.support.orders import closed_by_brute_force, days_holding, random_table, table_of


@pytest.mark.parametrize("seed", range(24))
def test_every_pattern_equals_brute_force(seed):
    table = random_table(seed, 5 + seed % 2, [(4, 4), (8, 3), (5, 9), (34, 6)][seed % 4])
    support, lift = [(0.75, 1.5), (0.5, 1.25), (0.25, 0)][seed % 3]
    sides = {
        "baseline": (table.baseline, table.current),
        "current": (table.current, table.baseline),
    }
    frequent = [
        (period, order, len(days), own, other)
        for period, (own, other) in sides.items()
        for order, days in closed_by_brute_force(own, ceil(support * len(own))).items()
    ]
    expected = {}
    for period, order, here, own, other in frequent:
        there = len(days_holding(other, order))
        f, g = here / len(own), there / len(other)
        if 2 * f / (f + g) >= lift - 1e-9:
            counts = [[here, len(own) - here], [there, len(other) - there]]
            expected[period, tuple(f"P{place}" for place in order)] = (
                *((here, there) if period == "baseline" else (there, here)),
                f / ((here + there) / len(table.values)),
                2 * f / (f + g),
                min(binom.sf(here - 1, len(own), 1 / factorial(len(order))) * len(frequent), 1),
                fisher_exact(counts, alternative="greater").pvalue,
            )

    found = find_all_patterns(table, PatternRules(min_support=support, min_lift=lift)).patterns

    rows = found.drop("mover", "binomial_p_value", "sentence").rows()
    assert sorted((period, tuple(order)) for period, order, *_ in rows) == sorted(expected)
    for period, order, *figures in rows:
        assert figures == pytest.approx(expected[period, tuple(order)], rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(6))
def test_closed_orders_agree_with_prefixspan(seed):
    values = np.arange(11) + np.random.default_rng(seed).normal(0, 1.5, (10, 11))
    theirs = PrefixSpan(values.argsort(axis=1).tolist()).frequent(5 + seed % 3, closed=True)
    ours = [(days.bit_count(), list(order)) for order, days in closed_orders(values, 5 + seed % 3)]
    assert len(ours) > 10
    assert sorted(ours) == sorted(each for each in theirs if len(each[1]) > 1)


def test_two_empty_stops_support_neither_order():
    assert find_all_patterns(table_of(np.zeros((6, 2)), np.zeros((6, 2)))).patterns.is_empty()


def test_p_filters_only_when_asked():
    table = table_of([[1, 2]] * 2, [[2, 1]] * 8)
    assert find_all_patterns(table).patterns["p_value"].sort().to_list() == pytest.approx(
        [2 / 256, 0.5]
    )
    assert find_all_patterns(table, PatternRules(max_p=0.05)).patterns["period"].to_list() == [
        "current"
    ]


@pytest.mark.parametrize("limit", ["MOST_PLACES", "MOST_ORDERS", "_MOST_STEPS"])
def test_a_search_past_a_limit_says_how_to_narrow_it(limit, monkeypatch):
    monkeypatch.setattr(closed, limit, 20)
    values = np.arange(30) + np.random.default_rng(0).normal(0, 1.5, (15, 30))
    with pytest.raises(LimitError, match="--only"):
        closed_orders(values, 12)
