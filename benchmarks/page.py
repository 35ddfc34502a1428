"""The CPU time that the browser's main thread spends on each view, by the size of the network."""

import subprocess
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from tapshift.service.simulator.city import as_stops_file, lay_out
from tests.support.browser import Tab, chromium
from tests.support.running import COMMAND, Service

SIZES = (120, 10_000)
DAYS = pl.date_range(date(2025, 9, 1), date(2025, 10, 26), eager=True)
ADDRESSES = ("now", "compare", "compare/places", "compare/patterns")


def load_city(stops: int, folder: Path) -> Path:
    """Daily counts, since the page's work follows the stops. One in fifty doubles near the end."""
    layout, random = lay_out(stops, seed=1), np.random.default_rng(1)
    rows = DAYS.to_frame("time").join(layout.with_row_index(), how="cross")
    doubled = (pl.col("index") % 50 == 0) & (pl.col("time") >= DAYS[-11])
    means = rows.select(pl.col("share") * 2000 * stops * (1 + doubled)).to_series()
    counts, places, db = folder / "counts.parquet", folder / "stops.csv", folder / "city.duckdb"
    rows.select("time", "stop", count=random.poisson(means.to_numpy())).write_parquet(counts)
    as_stops_file(layout).write_csv(places)
    arguments = ["load", counts, "--stops", places, "--db", db, "--timezone", "Europe/Lisbon"]
    subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
    return db


def seconds_by_view(tab: Tab) -> dict[str, float]:
    tab.open("now")  # Loads and warms Plotly, as the first visit does.
    session = tab.page.context.new_cdp_session(tab.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    seconds = {}
    for address in ADDRESSES:
        tab.open("nowhere")
        before = busy()
        tab.open(address)
        seconds[address] = busy() - before
    assert not tab.take_faults()
    return seconds


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    print(f"{'stops':>6}", *(f"{address:>17}" for address in ADDRESSES))
    with chromium() as browser:
        for stops in sizes:
            with TemporaryDirectory() as folder:
                db = load_city(stops, Path(folder))
                service = Service(["serve", "--db", db, "--port", 0], Path(folder, "service.log"))
                try:
                    seconds = seconds_by_view(Tab(browser.new_context(), service.url))
                finally:
                    service.stop()
            print(f"{stops:>6}", *(f"{value:>15.2f} s" for value in seconds.values()), flush=True)


if __name__ == "__main__":
    main()
