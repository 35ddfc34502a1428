"""The search as published: every closed, frequent and discriminative order.

An order of k places holds on a day by chance with p = 1/k!. Its significance, as in BicPAMS, is the
binomial tail P(X >= support) over its period's days, here multiplied by the number of closed
orders tested. Fisher's exact test says whether it is more common there than in the other period.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, repeat
from math import comb, exp, fsum, lgamma

import numpy as np
import polars as pl

from tapshift.arrays import Floats
from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.closed import closed_orders
from tapshift.batch.patterns.daysets import size
from tapshift.batch.patterns.findings import PERIODS, Findings, discriminative
from tapshift.batch.patterns.fisher import fisher_tails
from tapshift.batch.patterns.relations import Places, Relations
from tapshift.batch.patterns.search import DEFAULT_RULES, find_patterns
from tapshift.batch.patterns.sentences import Narrator
from tapshift.batch.patterns.split import days_needed
from tapshift.settings.watches import PatternRules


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
    narrator = Narrator(table, names or {})
    orders = pl.concat(_tested(period, rules.min_support, narrator) for period in PERIODS)
    corrected = (pl.col("binomial_p_value") * orders.height).clip(0, 1).alias("p_value")
    patterns = (
        discriminative(orders.insert_column(0, corrected), table, rules.min_lift)
        .filter(pl.col("p_value") <= (rules.max_p or 1))
        .sort(-pl.col("balanced_lift"), "fisher_p_value", "p_value", maintain_order=True)
    )
    found = find_patterns(table, PatternRules(margin=rules.margin), names)
    return replace(found, patterns=narrator.with_sentences(patterns))


def _tested(period: str, min_support: float, narrator: Narrator) -> pl.DataFrame:
    """One period's closed orders, with their supports and tests."""
    table, step = narrator.table, 1 if period == "baseline" else -1
    own, other = (table.baseline, table.current)[::step]
    closed = closed_orders(own, days_needed(len(own), min_support))
    lengths = np.array([len(order) for order, _ in closed], np.intp)
    places = np.fromiter(chain.from_iterable(order for order, _ in closed), np.intp)
    here = np.array([days.bit_count() for _, days in closed], np.int64)
    there, weakest = _in_other_period(places, lengths, other)
    before, after = (here, there)[::step]
    ids = pl.Series("order", table.places, pl.String).gather(places).to_frame()
    by_order = ids.group_by(
        pl.Series(np.repeat(np.arange(len(closed)), lengths)), maintain_order=True
    )
    binomial = map(chance_of_support, here.tolist(), repeat(len(own)), lengths.tolist())
    return _crossings(weakest, narrator).with_columns(
        period=pl.lit(period),
        order=by_order.agg("order")["order"],
        baseline_support=before,
        current_support=after,
        binomial_p_value=np.fromiter(binomial, np.float64),
        fisher_p_value=fisher_tails(len(own), len(other))[here, there],
    )


def _in_other_period(places: Places, lengths: Places, values: Floats) -> tuple[Places, Places]:
    """For orders laid end to end: the days on which each holds, and the link that holds least.

    A link is numbered `lower * count + upper`.
    """
    count, ends = values.shape[1], np.cumsum(lengths)
    links = np.delete(places[:-1] * count + places[1:], ends[:-1] - 1)
    firsts = ends - lengths - np.arange(len(lengths))
    below = Relations.strict(values).below(*np.divmod(np.arange(count**2), count))
    holds = np.array([np.bitwise_and.reduceat(word[links], firsts) for word in below])
    by_days = size(below).astype(np.intp) * count**2 + np.arange(count**2)
    return size(holds).astype(np.intp), np.minimum.reduceat(by_days[links], firsts) % count**2


def _crossings(links: Places, narrator: Narrator) -> pl.DataFrame:
    """For each link, the `mover`, whichever end departs more from the rest, and its `crossing`."""
    table, rows = narrator.table, []
    distinct, positions = np.unique(links, return_inverse=True)
    for link in distinct.tolist():
        ends = divmod(link, len(table.places))
        other, mover = sorted(ends, key=lambda place: abs(table.departure[place]))
        rows.append((table.places[mover], narrator.crossing(mover, [other])))
    return pl.DataFrame(rows, {"mover": pl.String, "crossing": pl.String}, orient="row")[positions]
