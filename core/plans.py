"""Closures and special days that users have announced, so that they surprise nobody."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from tapshift.places import Place

PlanKind = Literal["closure", "event", "holiday"]


class Plan(BaseModel):
    """What is planned over [start, end) at `stops`, or with none across the network.

    A closure is forecast as closed, and excuses what happens there. An event's crowd is expected,
    as earlier ones of its `type` have shown it. A holiday enters the calendar, and so is judged
    against other holidays.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    kind: PlanKind
    start: AwareDatetime
    end: AwareDatetime
    stops: tuple[str, ...] = ()  # With those of the `lines`.
    note: str = ""
    type: str = ""
    lines: tuple[str, ...] = ()
    named: tuple[str, ...] = ()  # The stops that were given beside the lines, and close whole.
    source: str = ""  # The calendar that it was imported from: its file's name, # and a key.

    @property
    def places(self) -> list[str]:
        """The text of the `Place` of each stop, and of each route's riders without a stop."""
        stops = (Place("stop", stop) for stop in self.stops)
        return [*map(str, stops), *(str(Place("unlocated", line)) for line in self.lines)]

    def bears_on(self, start: datetime, end: datetime) -> bool:
        """Whether this plan excuses anything at any time in [start, end)."""
        return self.kind != "holiday" and self.start < end and start < self.end
