"""How stops are clustered, and how their representatives are modelled."""

from typing import Literal

from pydantic import Field

from tapshift.settings.section import Section


class GroupingSettings(Section):
    cluster_count: int | None = Field(None, ge=1, le=20)
    """How many clusters of stops to form. By default, the elbow of the sum of squares decides."""

    cluster_distance: Literal["autocorrelation", "periodogram"] = "autocorrelation"
    """What two stops' rhythms are compared by."""


class ModelSettings(GroupingSettings):
    training_days: int = Field(21, ge=3, le=28)
    """The days that each model of a representative learns from; with daily data, the weeks."""

    model_seconds: float = Field(30, gt=0, le=600)
    """The CPU time that one model may take on one representative before it drops out."""


class ClusterSettings(ModelSettings):
    search_every_days: int = Field(28, ge=1, le=365)
    """The age at which clusters and models are searched for again, even without drift."""

    def alone(self) -> "ClusterSettings":
        """These fields only. Wider settings hold secrets, which are not for workers or storage."""
        return ClusterSettings(**self.model_dump(include=set(ClusterSettings.model_fields)))
