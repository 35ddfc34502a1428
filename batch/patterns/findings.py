"""What a search returns, and the lifts of its patterns.

With f and g the shares of days on which an order holds in its own period and in the other, its
*lift* is f over the share of all days on which it holds. That cannot pass 1 / P(period), so a long
baseline could never reach 1.5. The *balanced lift*, 2f / (f + g), is the lift if both periods were
as long.
"""

from dataclasses import dataclass, field

import polars as pl

from tapshift.batch.demand import DemandTable

MOVERS_SCHEMA = pl.Schema(
    {
        "stop": pl.String(),
        "direction": pl.String(),  # Relative to the rest: in a general fall, `up` is falling less.
        "name": pl.String(),
        "swaps": pl.Int64(),
        "p_value": pl.Float64(),
        "baseline_riders": pl.Float64(),  # The median day's.
        "current_riders": pl.Float64(),
        "relative_change": pl.Float64(),  # Beyond the typical place's change; 0.5 is 50% more.
        "sentence": pl.String(),
    }
)
ORDERS_SCHEMA = pl.Schema(
    {
        "period": pl.String(),
        "order": pl.List(pl.String()),  # Least demand first.
        "baseline_support": pl.Int64(),
        "current_support": pl.Int64(),
    }
)
PERIODS = ("baseline", "current")


@dataclass(frozen=True)
class Findings:
    """`movers` and `patterns`, strongest first. `stop` holds a place of any kind."""

    movers: pl.DataFrame = field(default_factory=MOVERS_SCHEMA.to_frame)
    patterns: pl.DataFrame = field(default_factory=ORDERS_SCHEMA.to_frame)
    notes: tuple[str, ...] = ()
    conclusive: bool = True  # False if there is too little to tell, so that empty is not "calm".


def discriminative(orders: pl.DataFrame, table: DemandTable, min_lift: float) -> pl.DataFrame:
    """The orders that reach the balanced lift, with both lifts beside their supports."""
    before, after = pl.col("baseline_support"), pl.col("current_support")
    days = len(table.baseline_days), len(table.current_days)
    shares = before / days[0], after / days[1]
    own = pl.when(period="baseline").then(shares[0]).otherwise(shares[1])
    lifted = orders.select(
        *ORDERS_SCHEMA,
        (own * sum(days) / (before + after)).round(12).alias("lift"),
        (2 * own / (shares[0] + shares[1])).round(12).alias("balanced_lift"),
        pl.exclude(*ORDERS_SCHEMA),
    )
    return lifted.filter(pl.col("balanced_lift") >= min_lift)
