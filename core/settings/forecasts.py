"""How the service keeps its forecasts fresh."""

from pydantic import Field

from tapshift.settings.clusters import ClusterSettings


class ForecastSettings(ClusterSettings):
    keep_forecast_days: int = Field(14, ge=1, le=400)
    """For how many past days the forecast that was served is kept, to show beside the counts."""
