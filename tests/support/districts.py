"""A town whose stops have an income band, and whose riders have categories."""

from datetime import date, timedelta

import polars as pl

PERIODS = {"baseline": "2025-01-06..2025-01-26", "current": "2025-01-27..2025-02-16"}
STOPS = """stop_id,Income band,direction
"Rossio, Norte",high,in
Rossio,high,in
Chelas,"low, outer",out
Olivais,"low, outer",out
"""
# What is left of each band's adults from 27 January. Seniors stay as they were.
LEFT = {"high": 0.2, "low, outer": 0.6}


def write_town(folder):
    """The arguments of `load`. Each stop has 1,000 adults and 100 seniors a day."""
    rows = [
        (date(2025, 1, 6) + timedelta(day), stop, category, riders)
        for day in range(42)
        for stop, band, _ in pl.read_csv(STOPS.encode()).rows()
        for category, riders in (
            ("Adult", 1000 * (LEFT[band] if day >= 21 else 1)),
            ("Senior, 65+", 100),
        )
    ]
    counts = pl.DataFrame(
        rows, {"date": pl.Date, "stop": str, "category": str, "count": float}, orient="row"
    )
    counts.write_csv(folder / "counts.csv")
    (folder / "stops.csv").write_text(STOPS)
    return [folder / "counts.csv", "--stops", folder / "stops.csv", "--timezone", "Europe/Lisbon"]
