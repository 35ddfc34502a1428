"""How the service keeps its forecasts fresh."""

from tapshift.settings.section import Section


class ForecastSettings(Section):
    pass
