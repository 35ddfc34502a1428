"""Closures and special days that users have announced, so that they surprise nobody."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from tapshift.places import Place

PlanKind = Literal["closure", "event", "holiday"]


class Plan(BaseModel):
    """What is planned over [start, end) at `stops`, or with none across the network.

    A closure or an event excuses what happens there. A holiday excuses nothing: it enters the
    calendar, and so is judged against other holidays.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    kind: PlanKind
    start: AwareDatetime
    end: AwareDatetime
    stops: tuple[str, ...] = ()
    note: str = ""

    @property
    def places(self) -> list[str]:
        """The text of each stop's `Place`."""
        return [str(Place("stop", stop)) for stop in self.stops]

    def bears_on(self, start: datetime, end: datetime) -> bool:
        """Whether this plan excuses anything at any time in [start, end)."""
        return self.kind != "holiday" and self.start < end and start < self.end
