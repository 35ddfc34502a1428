"""What the stream benchmarks send, and the service that they send it to."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from tests.support.running import Service

STOPS = 2000
TAPS_A_SECOND = 200


def messages(count, seed=1):
    """Rows of `stop` and a 200-byte `json`, up to now, in order to within half a minute."""
    random = np.random.default_rng(seed)
    seconds_ago = np.arange(count)[::-1] // TAPS_A_SECOND + random.integers(0, 30, count)
    stops = random.integers(0, STOPS, count)
    now = datetime.now(UTC) - timedelta(minutes=1)
    taps = pl.DataFrame({"ago": seconds_ago, "place": stops}).select(
        id=_digits(random.integers(0, 2**62, count), 32),
        time=(now - pl.duration(seconds="ago")).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        stop="S" + _digits(stops, 4),
        route="R" + _digits(stops % 150, 3),
        mode=pl.when(pl.col("place") < 100).then(pl.lit("metro")).otherwise(pl.lit("bus")),
        action=pl.lit("entry"),
        card=_digits(random.integers(0, 10**9, count), 19),
        device="validator-" + _digits(stops * 3, 6),
        fare=1.85,
    )
    return taps.select("stop", json=pl.struct(pl.all()).struct.json_encode())


def _digits(numbers, width):
    return pl.lit(pl.Series(numbers).cast(pl.String).str.zfill(width))


@contextmanager
def serving(*arguments):
    """`tapshift serve` on a new database file."""
    with TemporaryDirectory() as folder:
        database = Path(folder, "city.duckdb")
        options = ["--db", database, "--port", 0, "--timezone", "Europe/Lisbon", *arguments]
        service = Service(["serve", *options], Path(folder, "service.log"))
        try:
            yield service
        finally:
            service.stop()


def entries(service):
    days = service.get("/v1/counts", by="network", every="day")
    return sum(day["entries"] for day in days)
