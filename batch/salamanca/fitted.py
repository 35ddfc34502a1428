"""All that the method has learned. `model_dump_json` and `model_validate_json` keep it."""

from datetime import date

from tapshift.batch.salamanca.records import ClusterModel
from tapshift.batch.salamanca.state import State
from tapshift.batch.salamanca.survey import Survey
from tapshift.settings.clusters import ClusterSettings


class Fit(State):
    settings: ClusterSettings
    survey: Survey
    records: dict[int, ClusterModel]  # By cluster id.
    seen: dict[date, int]  # A fingerprint of each day's counts, to notice amendments.
    search_id: int  # Differs between searches that had different counts or settings.
    searched_because: str
    search_due: date  # With this day's counts, clusters and models are searched for again.

    @property
    def last_day(self) -> date:
        return self.survey.last_day

    @property
    def searched_on(self) -> date:
        """The last day that the latest search saw."""
        return self.survey.clustering.day
