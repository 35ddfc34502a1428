"""The service under 5,000 taps a second, with its jobs running, a page open and a scraper."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import polars as pl
import psutil

TAPS_A_SECOND = 5_000
BATCHES_A_SECOND = 10
PAGE_ROUTES = ("/v1/now", "/v1/alerts?open=true", "/v1/status")


def resident_mb(service):
    """The memory of the service itself, and of its workers."""
    process, workers = psutil.Process(service.process.pid), 0
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            workers += child.memory_full_info().pss
    return process.memory_info().rss / 2**20, workers / 2**20


def new_taps(layout, count):
    stops = layout.select("stop", route="line", mode="mode").sample(count, with_replacement=True)
    ids = pl.format(f"{uuid.uuid4().hex}-{{}}", pl.int_range(pl.len()))
    return stops.with_columns(id=ids, time=pl.lit(datetime.now(UTC).isoformat()))


def under_pressure(service, simulation, send, seconds):
    """`send` takes NDJSON. Returns rows of figures."""
    probe = f"probe-{uuid.uuid4().hex[:8]}"
    today = simulation.calendar.day_of(datetime.now(UTC))
    sent, shown = [], []

    def pour():
        taps = new_taps(simulation.layout, TAPS_A_SECOND // BATCHES_A_SECOND)
        marker = json.dumps({"time": datetime.now(UTC).isoformat(), "stop": probe})
        sent.append(time.perf_counter())
        send(taps.write_ndjson() + marker)

    def look():
        rows = service.get("/v1/counts", only=probe, every="day", **{"from": today})
        shown.extend([time.perf_counter()] * (sum(row["entries"] for row in rows) - len(shown)))

    chores = (
        (pour, 1 / BATCHES_A_SECOND, seconds),
        (look, 0.2, seconds + 5),
        (lambda: [service.http.get(route).raise_for_status() for route in PAGE_ROUTES], 5, seconds),
        (lambda: service.http.get("/metrics").elapsed.total_seconds(), 0.5, seconds),
        (lambda: resident_mb(service), 1, seconds),
    )
    with ThreadPoolExecutor(len(chores)) as threads:
        *_, scrapes, memory = threads.map(lambda chore: _repeat(*chore), chores)
    assert len(shown) == len(sent), "some taps never showed"
    rate = (len(sent) - 1) / BATCHES_A_SECOND * TAPS_A_SECOND / (sent[-1] - sent[0])
    delays = np.percentile(np.subtract(shown, sent), [50, 99])
    scrapes = np.percentile(scrapes, [50, 99]) * 1000
    peaks = max(own for own, _ in memory), max(map(sum, memory))
    return {
        "Taps a second": f"{rate:,.0f}",
        "Tap to `counts`, median and 99th percentile": "{:.2f} s, {:.2f} s".format(*delays),
        "Scrape, median and 99th percentile": "{:.0f} ms, {:.0f} ms".format(*scrapes),
        "Peak memory, alone and with workers": "{:,.0f} MB, {:,.0f} MB".format(*peaks),
    }


def _repeat(chore, every, seconds):
    results, started = [], time.perf_counter()
    for beat in np.arange(0, seconds, every):
        time.sleep(max(started + beat - time.perf_counter(), 0))
        results.append(chore())
    return results
