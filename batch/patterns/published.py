"""The search as published: every closed, frequent and discriminative order.

An order of k places holds on a day by chance with p = 1/k!. Its significance, as in BicPAMS, is the
binomial tail P(X >= support) over its period's days, here multiplied by the number of closed
orders tested. Fisher's exact test says whether it is more common there than in the other period.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise
from math import comb, exp, fsum, lgamma
from operator import and_

import polars as pl

from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.closed import closed_orders, days_below
from tapshift.batch.patterns.findings import ORDERS_SCHEMA, Findings, discriminative
from tapshift.batch.patterns.fisher import fisher_tails
from tapshift.batch.patterns.search import DEFAULT_RULES, find_patterns
from tapshift.batch.patterns.sentences import Narrator
from tapshift.batch.patterns.split import days_needed
from tapshift.settings.watches import PatternRules

_TESTED_SCHEMA = {**ORDERS_SCHEMA, "binomial_p_value": pl.Float64, "fisher_p_value": pl.Float64}


@cache
def chance_of_support(support: int, days: int, places: int) -> float:
    """
    >>> round(chance_of_support(3, days=4, places=2), 6)  # Three or more heads in four tosses.
    0.3125
    """
    p = exp(-lgamma(places + 1))
    return fsum(comb(days, n) * p**n * (1 - p) ** (days - n) for n in range(support, days + 1))


def find_all_patterns(
    table: DemandTable, rules: PatternRules = DEFAULT_RULES, names: Mapping[str, str] | None = None
) -> Findings:
    """Every pattern, most discriminative first, beside the movers of the default search."""
    orders, tested = _closed_in_each_period(table, rules)
    patterns = (
        discriminative(orders, table, rules.min_lift)
        .insert_column(6, (pl.col("binomial_p_value") * tested).clip(0, 1).alias("p_value"))
        .filter(pl.col("p_value") <= (rules.max_p or 1))
        .sort(-pl.col("balanced_lift"), "fisher_p_value", "p_value", maintain_order=True)
    )
    found = find_patterns(table, PatternRules(margin=rules.margin), names)
    return replace(found, patterns=Narrator(table, names or {}).with_sentences(patterns))


def _closed_in_each_period(table: DemandTable, rules: PatternRules) -> tuple[pl.DataFrame, int]:
    """The closed orders that may reach the lift, with their tests; and how many were closed."""
    sides = {
        "baseline": (table.baseline, table.current),
        "current": (table.current, table.baseline),
    }
    closed = {
        period: closed_orders(own, days_needed(len(own), rules.min_support))
        for period, (own, _) in sides.items()
    }
    rows = []
    for period, (own, other) in sides.items():
        below, tails = days_below(other), fisher_tails(len(own), len(other))
        for order, days in closed[period]:
            here = days.bit_count()
            there = reduce(and_, [below[a][b] for a, b in pairwise(order)]).bit_count()
            supports = (here, there) if period == "baseline" else (there, here)
            tests = chance_of_support(here, len(own), len(order)), tails[here, there]
            rows.append((period, [table.places[place] for place in order], *supports, *tests))
    return pl.DataFrame(rows, _TESTED_SCHEMA, orient="row"), len(rows)
