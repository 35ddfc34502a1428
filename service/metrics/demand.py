"""Observed and expected riders, as `DemandJob` last left them."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from prometheus_client.core import Metric
from pydantic import BaseModel

from tapshift.service.metrics.families import gauge, seconds_since_epoch
from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.readings import Readings

_FACT = "demand"
_MEANINGS = {
    "observed": "Entries in the last judged window",
    "expected": "Entries expected in the last judged window",
}


class Place(BaseModel):
    observed: float | None = None
    expected: float | None = None
    name: str | None = None


class Demand(BaseModel):
    learning: bool = True
    judged_until: datetime | None = None
    window_seconds: float | None = None
    grace_seconds: dict[str, float] = {}
    network: Place = Place()
    modes: dict[str, Place] = {}
    lines: dict[str, Place] = {}
    stops: dict[str, Place] = {}


def read_demand(reader: Reader) -> Demand:
    return Demand.model_validate(read_fact(reader, _FACT) or {})


def write_demand(transaction: Transaction, demand: Demand) -> None:
    write_fact(transaction, _FACT, demand.model_dump(mode="json"))


def demand_metrics(readings: Readings) -> Iterator[Metric]:
    demand = Demand.model_validate(readings.facts.get(_FACT, {}))
    yield gauge("detector_learning", "1 while there is too little to judge by.", demand.learning)
    yield gauge(
        "detector_judged_timestamp_seconds",
        "The end of the window that observed and expected riders cover; 0 if there is none.",
        seconds_since_epoch(demand.judged_until),
    )
    yield gauge("detector_window_seconds", "The length of that window.", demand.window_seconds)
    yield gauge("detector_grace_seconds", "The wait for late taps.", demand.grace_seconds, "mode")
    yield from _riders("network", {(): demand.network})
    yield from _riders("mode", demand.modes, "mode")
    yield from _riders("line", demand.lines, "line")
    stops = {(stop, place.name or stop): place for stop, place in demand.stops.items()}
    yield from _riders("stop", stops, "stop", "name")


def _riders(kind: str, places: Mapping[Any, Place], *labels: str) -> Iterator[Metric]:
    # Each kind of place has its own metric, so that a sum over one never counts a rider twice.
    for figure, meaning in _MEANINGS.items():
        series = {key: getattr(place, figure) for key, place in places.items()}
        help_text = f"{meaning}, by {kind}." if labels else f"{meaning}."
        yield gauge(f"{kind}_{figure}_riders", help_text, series, *labels)
