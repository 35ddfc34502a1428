"""Six stops on two lines, with names that must stay text, for reports and exports."""

import polars as pl

from tapshift.service.operations.load import LoadOptions, load
from tests.support.alerting import HOSTILE_NAMES
from tests.support.ridership import LISBON, as_rows

NAMES = ["Rossio", "{=1+1}", *HOSTILE_NAMES, "mailto:a@example.org"]
STOPS = pl.DataFrame(
    {
        "stop_id": [f"s{number:03}" for number in range(6)],
        "stop_name": NAMES,
        "line": ["Blue"] * 3 + ["Green"] * 3,
        "mode": ["metro"] * 3 + ["tram"] * 3,
    }
)


def load_counts(workspace, folder, counts, minutes=60, stops=STOPS):
    rows = counts if isinstance(counts, pl.DataFrame) else as_rows(counts)
    if minutes > 60:
        rows = rows.group_by("stop", time=LISBON.service_days(pl.col("time"))).agg(pl.sum("count"))
    rows.write_parquet(file := folder / "counts.parquet")
    stops.write_csv(described := folder / "stops.csv")
    load(workspace, LoadOptions(files=(file,), stops=described))
