"""How good the served forecasts have turned out to be."""

from collections.abc import Iterator

from prometheus_client.core import Metric

from tapshift.service.metrics.families import gauge, seconds_since_epoch
from tapshift.store.forecasts import Accuracy, Issue
from tapshift.store.readings import Readings


def forecast_metrics(readings: Readings) -> Iterator[Metric]:
    issue = readings.facts.get("forecast_issue")
    scores = [Accuracy(**score) for score in readings.facts.get("forecast_accuracy", ())]
    unscored: dict[int, float | None] = {1: None}
    yield gauge(
        "forecast_error_ratio",
        "Absolute error over riders, on the latest scored days.",
        unscored | {score.days_ahead: score.error for score in scores},
        "days_ahead",
    )
    yield gauge(
        "forecast_coverage_ratio",
        "The share of counts inside the 90% interval, on the latest scored days.",
        unscored | {score.days_ahead: score.coverage for score in scores},
        "days_ahead",
    )
    yield gauge(
        "forecast_made_timestamp_seconds",
        "When the served forecast was made; 0 if there is none.",
        seconds_since_epoch(Issue(**issue).made_at if issue else None),
    )
