"""What Prometheus is shown."""

from tapshift.settings.section import Section


class MetricSettings(Section):
    pass
