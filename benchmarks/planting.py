"""Known disruptions planted in real counts, and how many of them a detector finds, how soon.

Counts have local `time`, `stop` and `count`. Each disruption takes two daytime hours at a stop that
had 100 riders or more in both, and no stop has two in a day.
"""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

MULTIPLES = {"closure": 0.0, "halving": 0.5, "doubling": 2.0}
HOUR, LASTING = timedelta(hours=1), timedelta(hours=2)
TIME, DAY = pl.col("time"), pl.col("time").dt.date()


def plant(counts, first, last, seed, each=50):
    """The counts up to `last` with disruptions in them, and their `stop`, `start` and `kind`."""
    counts = counts.filter(last >= DAY).sort("time", "stop")
    hours = counts.filter(first <= DAY).group_by("stop", time=TIME.dt.truncate("1h"))
    busy = hours.agg(pl.sum("count")).filter(pl.col("count") >= 100).sort("stop", "time")
    both_busy = TIME.shift(-1).over("stop") == TIME + HOUR
    planted = (
        busy.filter(both_busy, TIME.dt.hour().is_between(6, 19))
        .sample(fraction=1, shuffle=True, seed=seed)
        .filter(pl.struct("stop", DAY).is_first_distinct())
        .head(each * len(MULTIPLES))
        .select("stop", start=TIME, kind=pl.Series(list(MULTIPLES) * each))
    )
    by_day = planted.with_columns(day=pl.col("start").dt.date())
    rows = counts.with_columns(day=DAY).join(by_day, ["stop", "day"], "left", maintain_order="left")
    during = TIME.is_between(pl.col("start"), pl.col("start") + LASTING, "left")
    multiple = pl.when(during).then(pl.col("kind").replace_strict(MULTIPLES, default=None))
    multiple, riders = rows.select(multiple.fill_null(1), "count").to_numpy().T
    # Thinning and adding keep the counts as noisy as real ones of their new size.
    random = np.random.default_rng(seed)
    kept = random.binomial(riders.astype(int), multiple.clip(max=1))
    changed = kept + random.poisson(riders * (multiple - 1).clip(0))
    return counts.with_columns(count=changed).filter(pl.col("count") > 0), planted


def score(planted, incidents, first, last):
    """A disruption is found if its stop is flagged the right way before it ends. Other flags
    include the real disruptions of those days, so they bound the false alarms from above."""
    rows = [
        (number, one["stop"], one["direction"], _local(one["detected_at"]))
        for number, incident in enumerate(incidents)
        for one in incident["stops"]
    ]
    schema = {"incident": int, "stop": str, "direction": str, "time": pl.Datetime("us")}
    flags = pl.DataFrame(rows, schema, orient="row").filter(DAY.is_between(first, last))
    rises = pl.col("kind").replace_strict(MULTIPLES) > 1
    sought = planted.with_columns(
        direction=pl.when(rises).then(pl.lit("up")).otherwise(pl.lit("down"))
    )
    hits = flags.join(sought, ["stop", "direction"]).with_columns(delay=TIME - pl.col("start"))
    hits = hits.filter(pl.col("delay").is_between(timedelta(), LASTING, "right"))
    found = hits.group_by("kind", "stop", "start").agg(pl.min("delay").dt.total_minutes())
    others, days = flags.join(hits, flags.columns, "anti"), (last - first).days + 1
    figures = {}
    for kind in MULTIPLES:
        delays = found.filter(kind=kind)["delay"]
        figures[f"{kind}_recall"] = len(delays) / planted.filter(kind=kind).height
        figures[f"{kind}_median_minutes"] = delays.median()
    return figures | {
        "other_stop_flags_per_day": others.height / days,
        "other_incidents_per_day": others["incident"].n_unique() / days,
    }


def _local(text):
    return datetime.fromisoformat(text).replace(tzinfo=None)
