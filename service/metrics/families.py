"""Short ways to write a metric with all of its series."""

import math
from collections.abc import Mapping
from datetime import datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

PREFIX = "tapshift_"
UNKNOWN = math.nan

# A lone value, or a value for each label value or tuple of label values.
Series = float | Mapping[str, float] | Mapping[tuple[str, str], float]


def gauge(name: str, meaning: str, series: Series, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(PREFIX + name, meaning, labels=labels), series)


def counter(name: str, meaning: str, series: Series, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(PREFIX + name, meaning, labels=labels), series)


def seconds_since_epoch(time: datetime | None) -> float:
    return time.timestamp() if time else 0


def _filled(family: GaugeMetricFamily | CounterMetricFamily, series: Series) -> Metric:
    if not isinstance(series, Mapping):
        family.add_metric((), series)
        return family
    for key, value in series.items():
        family.add_metric((key,) if isinstance(key, str) else key, value)
    return family
