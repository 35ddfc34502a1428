"""The default search: test the swaps of pairs, put each down to a mover, and explain the movers.

Real orders are so stable that almost any chain is significant against 1/k!, and any chain with
one swapped pair is discriminative. Testing the swaps instead gives a short list that still covers
every significant change.
"""

from collections.abc import Mapping
from concurrent.futures import Executor

import numpy as np
import polars as pl

from tapshift.arrays import Floats
from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.findings import (
    MOVERS_SCHEMA,
    ORDERS_SCHEMA,
    PERIODS,
    Findings,
    discriminative,
)
from tapshift.batch.patterns.grouping import Group
from tapshift.batch.patterns.permutations import DEALS, adjust, best_possible_p
from tapshift.batch.patterns.relations import Relations
from tapshift.batch.patterns.sentences import Narrator
from tapshift.batch.patterns.split import Split
from tapshift.batch.patterns.swaps import SwapScan
from tapshift.errors import InputError, LimitError
from tapshift.execution import INLINE
from tapshift.settings.watches import PatternRules
from tapshift.wording import counted

DEFAULT_RULES = PatternRules()
SIGNIFICANCE = 0.05
MOST_PLACES = 50_000
_SPREAD_FROM_COMPARISONS = 10**8  # Below this, starting workers costs more than they save.
_SAMPLED_PLACES, _CLEARLY, _UNCHANGED_COST = 300, 1.1, 0.003  # For a guess at the work, no more.
_PARTNERS_TRIED = 32
_EXPLAINED_SCHEMA = pl.Schema(
    {**ORDERS_SCHEMA, "p_value": pl.Float64(), "mover": pl.String(), "crossing": pl.String()}
)


def is_large(table: DemandTable) -> bool:
    """Whether the scan is worth splitting between an executor's workers. Most of its time goes on
    the pairs that changed order, whose share a sample of the places gives."""
    before, after = (side[:: len(side) // _SAMPLED_PLACES + 1] for side in table.medians)
    passed = (before[:, None] > _CLEARLY * before + 1) & (after > _CLEARLY * after[:, None] + 1)
    share = _UNCHANGED_COST + (passed.mean() if passed.size else 0)
    return bool(share * table.values.size * len(table.places) >= _SPREAD_FROM_COMPARISONS)


def find_patterns(
    table: DemandTable,
    rules: PatternRules = DEFAULT_RULES,
    names: Mapping[str, str] | None = None,
    executor: Executor = INLINE,
) -> Findings:
    """The places that changed rank, and a few orders that show it. Any executor gives the same.

    >>> from datetime import date
    >>> days = [date(2025, 6, day) for day in range(1, 13)]
    >>> riders = np.array([[100.0, 200, 400]] * 6 + [[300.0, 200, 400]] * 6)
    >>> table = DemandTable(("A", "B", "C"), tuple(days[:6]), tuple(days[6:]), riders)
    >>> found = find_patterns(table)
    >>> found.movers.select("stop", "direction").rows(), found.patterns["order"].to_list()
    ([('A', 'up')], [['A', 'B'], ['B', 'A']])
    """
    max_p = rules.max_p or SIGNIFICANCE
    _check(table, rules.min_support, max_p)
    # Between equal departures, as with only two places, the one that itself changed more leads.
    precedence = np.lexsort((-np.abs(table.growth), -np.abs(table.departure).round(12)))
    table = table.only(table.places[place] for place in precedence)
    split = Split(len(table.baseline_days), len(table.current_days), rules.min_support)
    scan = SwapScan(Relations.clear(table.values, rules.margin), split)
    movers, least = scan.movers(max_p, executor, spread=is_large(table))
    narrator = Narrator(table, names or {})
    ranked = movers["place"].to_list()
    orders = executor.submit(_explain, narrator, scan, ranked, least, max_p).result()
    caveats = _caveats(table, split, max_p)
    return Findings(
        _described(movers, narrator),
        narrator.with_sentences(discriminative(orders, table, rules.min_lift)),
        caveats,
        conclusive=not caveats,
    )


def _check(table: DemandTable, min_support: float, max_p: float) -> None:
    if min_support <= 0.5:
        raise InputError("the minimum support must be above 0.5, except with `--exhaustive`")
    if max_p < 1 / (1 + DEALS):
        raise InputError(f"no adjusted p can be under {1 / (1 + DEALS)}: raise `--max-p`")
    if len(table.places) > MOST_PLACES:
        raise LimitError(
            f"{len(table.places):,} places are more than the {MOST_PLACES:,} that a search takes: "
            "narrow it with `--mode` or `--only`, or use `--by route`"
        )


def _caveats(table: DemandTable, split: Split, max_p: float) -> tuple[str, ...]:
    if len(table.places) < 2:
        return ("An order needs at least two places with riders, and there are fewer.",)
    if best_possible_p(split) > max_p:
        return (
            f"Too few days for any result to be significant: {counted(split.baseline_days, 'day')} "
            f"in the baseline and {split.current_days} in the current period. "
            "Widen the periods, or the day type.",
        )
    return ()


def _explain(
    narrator: Narrator, scan: SwapScan, movers: list[int], least: Floats, max_p: float
) -> pl.DataFrame:
    """Both periods' orders of a set of places around each mover that no earlier set holds."""
    table = narrator.table
    if not movers:
        return _EXPLAINED_SCHEMA.to_frame()
    strict = Relations.strict(table.values)
    unexplained = np.zeros(len(table.places), bool)
    unexplained[movers] = True
    rows = []
    for mover in movers:
        if not unexplained[mover]:
            continue
        partners, p = scan.partners(mover)
        p = adjust(p, least)
        partners, p = partners[p <= max_p], p[p <= max_p]
        # Taking other movers first keeps the list short.
        tried = np.lexsort((partners, p, ~unexplained[partners]))[:_PARTNERS_TRIED]
        places = np.append(mover, partners[tried])
        group = Group(strict.among(places), scan.split)
        unexplained[places[group.members]] = False
        taken = tried[np.array(group.members[1:]) - 1]
        about = p[taken].max(), table.places[mover], narrator.crossing(mover, partners[taken])
        for period, (order, *supports) in zip(PERIODS, group.orders(), strict=True):
            ids = [table.places[place] for place in places[order]]
            rows.append((period, ids, *supports, *about))
    return pl.DataFrame(rows, _EXPLAINED_SCHEMA, orient="row")


def _described(movers: pl.DataFrame, narrator: Narrator) -> pl.DataFrame:
    table = narrator.table
    before, after = table.medians
    rows = [
        {
            "stop": table.places[place],
            "direction": "up" if table.departure[place] > 0 else "down",
            "name": narrator.name(place),
            "swaps": swaps,
            "p_value": p_value,
            "baseline_riders": before[place],
            "current_riders": after[place],
            "relative_change": np.expm1(table.departure[place]),
            "sentence": narrator.mover(place, swaps),
        }
        for place, swaps, p_value in movers.iter_rows()
    ]
    return pl.DataFrame(rows, MOVERS_SCHEMA)
