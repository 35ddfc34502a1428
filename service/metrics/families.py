"""Short ways to write a metric with all of its series."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

PREFIX = "tapshift_"

Value = float | None  # None is a value not yet known, and shows as NaN.
# A lone value, or a value for each label value or tuple of label values.
Series = Value | Mapping[Any, Value]


def gauge(name: str, meaning: str, series: Series, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(PREFIX + name, meaning, labels=labels), series)


def counter(name: str, meaning: str, series: Series, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(PREFIX + name, meaning, labels=labels), series)


def seconds_since_epoch(time: datetime | None) -> float:
    return time.timestamp() if time else 0


def _filled(family: GaugeMetricFamily | CounterMetricFamily, series: Series) -> Metric:
    for key, value in series.items() if isinstance(series, Mapping) else [((), series)]:
        label_values = key if isinstance(key, tuple) else (str(key),)
        family.add_metric(label_values, math.nan if value is None else value)
    return family
