"""Made-up days of taps, as files and as posts."""

import random
from datetime import datetime, timedelta

import polars as pl

START = datetime(2025, 11, 4, 6)


def riders(count, hours=16, stops=20, seed=1, seconds=1, prefix="S"):
    """Taps without ids, in order, with their times rounded down to so many seconds."""
    chance = random.Random(seed)
    moments = sorted(chance.randrange(int(hours * 3600)) // seconds * seconds for _ in range(count))
    return pl.DataFrame(
        {
            "time": [str(START + timedelta(seconds=moment)) for moment in moments],
            "stop": [f"{prefix}{chance.randrange(stops)}" for _ in moments],
        }
    )


def between(taps, start, end):
    """Those from one hour after `START` until another."""
    edges = (pl.lit(str(START + timedelta(hours=hours))) for hours in (start, end))
    return taps.filter(pl.col("time").is_between(*edges, "left"))


def numbered(taps):
    return taps.with_row_index("id", 1)


def csv(taps):
    return taps.write_csv()
