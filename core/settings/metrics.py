"""What Prometheus is shown."""

from pydantic import Field

from tapshift.settings.section import Section


class MetricSettings(Section):
    metrics_stops: int = Field(0, ge=0, le=1000)
    """How many of the busiest stops get series of their own in /metrics."""
