"""What Prometheus is shown."""

from tapshift.service.metrics.exposition import CONTENT_TYPE, Metrics

__all__ = ["CONTENT_TYPE", "Metrics"]
