"""What has come in, and how far behind Kafka the service is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from prometheus_client.core import Metric

from tapshift.service.metrics.families import counter, gauge
from tapshift.store.readings import Readings

_OUTCOMES = ("counted", "repeated", "ignored", "rejected")


def intake_metrics(readings: Readings, topics: Sequence[str]) -> Iterator[Metric]:
    expected = {"file", "http", *(f"kafka:{topic}" for topic in topics)}
    sources = sorted(expected | {total["source"] for total in readings.intake})
    records = dict.fromkeys(product(sources, _OUTCOMES), 0)
    unlocated, arrivals, newest = (dict.fromkeys(sources, 0.0) for _ in range(3))
    reasons: Counter[str] = Counter()
    for total in readings.intake:
        source, rejected = total["source"], total["outcome"] not in _OUTCOMES
        records[source, "rejected" if rejected else total["outcome"]] += total["records"]
        unlocated[source] += total["unlocated"]
        arrivals[source] = max(arrivals[source], total["last_arrival"])
        newest[source] = max(newest[source], total["newest_tap"])
        if rejected:
            reasons[total["outcome"]] += total["records"]
    yield counter("ingest_records_total", "Records received.", records, "source", "outcome")
    yield counter("ingest_rejects_total", "Records rejected, by reason.", reasons, "reason")
    yield counter("ingest_unlocated_total", "Counted records with no stop.", unlocated, "source")
    yield gauge(
        "ingest_last_arrival_timestamp_seconds",
        "When a source last sent a record; 0 if never.",
        arrivals,
        "source",
    )
    yield gauge(
        "ingest_newest_tap_timestamp_seconds",
        "The time on a source's newest counted record; 0 if there is none.",
        newest,
        "source",
    )


def kafka_metrics(readings: Readings, topics: Sequence[str]) -> Iterator[Metric]:
    partitions, gaps = readings.partitions, readings.gaps
    yield gauge("kafka_topics", "Kafka topics in the settings.", len(topics))
    yield gauge(
        "kafka_lag_messages",
        "Messages not yet counted, when the brokers last answered.",
        sum(partition["lag"] for partition in partitions),
    )
    yield gauge(
        "kafka_caught_up_timestamp_seconds",
        "When all that the topics held had last been counted; 0 if never.",
        min((partition["caught_up"] for partition in partitions), default=0),
    )
    yield counter("kafka_gaps_total", "Times that a stored offset was not in the log.", len(gaps))
    yield counter(
        "kafka_missed_messages_total",
        "Messages that left the log before they were read.",
        sum(gap["missed"] for gap in gaps),
    )
