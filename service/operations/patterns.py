"""The orders of demand that broke between two periods."""

import polars as pl

from tapshift.batch.comparison import compare_periods
from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns import Findings, find_all_patterns
from tapshift.batch.patterns.sentences import days_compared
from tapshift.service.report import Block, Report
from tapshift.service.selection import Demand, TwoPeriods
from tapshift.service.workspace import Workspace
from tapshift.settings.watches import PatternRules, Selection
from tapshift.wording import counted

_MOVERS_SHOWN = 20
_PATTERNS_SHOWN = 5


class PatternsOptions(PatternRules, Selection, TwoPeriods):
    exhaustive: bool = False
    """Report every closed order, as published. It suits a line, a corridor or zones."""


def patterns(workspace: Workspace, options: PatternsOptions) -> Report:
    demand = Demand(workspace, options)
    baseline, current, notes = demand.choose_days(options)
    demand = demand.read_once(baseline, current)
    table = demand.table(baseline, current)
    if options.exhaustive:
        found = workspace.compute(find_all_patterns, table, options, demand.names)
    else:
        found = demand.search(table, options)
    summary = _summary(found, table, demand)
    notes += found.notes
    document = {
        "baseline_days": baseline,
        "current_days": current,
        "movers": found.movers,
        "patterns": found.patterns,
        "by": options.by,
        "summary": summary,
        "conclusive": found.conclusive,
        "notes": notes,
        "places": _drawn(found, table, demand),
    }
    rows = found.patterns.with_columns(pl.col("order").list.join(" < "))
    blocks = [Block(sentences=[summary]), *blocks_of(found.movers, found.patterns, options.by)]
    return Report(rows, document, blocks, notes)


def blocks_of(movers: pl.DataFrame, found: pl.DataFrame, by: str) -> list[Block]:
    """The strongest patterns and movers, for people to read."""
    one_a_mover = found.unique("mover", keep="first", maintain_order=True)
    sentences = one_a_mover["sentence"].head(_PATTERNS_SHOWN)
    strongest = movers.head(_MOVERS_SHOWN).select(
        pl.col("stop").alias(by),
        "name",
        "direction",
        pl.col("baseline_riders").round().cast(pl.Int64).alias("median before"),
        pl.col("current_riders").round().cast(pl.Int64).alias("median now"),
        "swaps",
        pl.col("p_value").alias("adjusted p"),
    )
    blocks = []
    if not found.is_empty():
        title = f"Patterns ({len(sentences)} of {found.height:,}; JSON and CSV have all)"
        blocks.append(Block(title, sentences.to_list()))
    if not movers.is_empty():
        title = f"Movers against the rest ({strongest.height} of {movers.height:,})"
        blocks.append(Block(title, table=strongest))
    return blocks


def _summary(found: Findings, table: DemandTable, demand: Demand) -> str:
    places, days = counted(len(table.places), demand.selection.by), days_compared(table)
    if not found.conclusive:
        return f"{days} of {places} cannot show whether any changed rank."
    moved = f"{found.movers.height:,}" if found.movers.height else "None"
    return (
        f"{moved} of {places} changed rank significantly by {demand.selection.what()}, over {days}."
    )


def _drawn(found: Findings, table: DemandTable, demand: Demand) -> pl.DataFrame:
    """Every place that is named, once, since many patterns share a place: each day's riders, and
    the means as `compare` gives them."""
    named = pl.concat([found.movers["stop"], found.patterns["order"].explode()]).drop_nulls()
    table, stop = table.only(named.unique().sort()), pl.col("place")
    means = compare_periods(table).select("place", "baseline_mean", "current_mean", "change", "new")
    return (
        table.daily()
        .join(means, "place", maintain_order="left")
        .select(stop.alias("stop"), stop.replace(demand.names).alias("name"), pl.exclude("place"))
    )
