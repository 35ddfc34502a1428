"""What a comparison of two periods looks at, and the comparisons that the service keeps up."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from tapshift.daytypes import DayType, DayTypeText
from tapshift.periods import HourBandText, PeriodText
from tapshift.places import Measure, attribute_name
from tapshift.settings.section import CommaList, Section, split_list
from tapshift.wording import listed

LONGEST_PERIOD_DAYS = 366

Grouping = Annotated[str, AfterValidator(attribute_name)]
# In a file of settings each item of a list is one id, commas and all.
_Ids = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda ids: split_list(ids, ()) if isinstance(ids, str) else ids),
    BeforeValidator(lambda ids: list(map(str, ids)) if isinstance(ids, list) else ids or ()),
]


class Selection(Section):
    """Which riders make up a place's demand on a day."""

    by: Grouping = "stop"
    """What to compare: stop, route, line, zone, mode, category, or a column of the stops file."""

    category: CommaList = ()
    """Only riders of these categories, such as fare types."""

    mode: str | None = None
    """Only riders of this mode."""

    only: CommaList = ()
    """Only these places, such as the stops of a corridor."""

    day_type: DayTypeText = DayType()
    """The days to use: midweek, weekday, weekend, holiday, all, or days such as mon,fri."""

    hours: HourBandText | None = None
    """Only this band of local hours, such as 07-10."""

    measure: Measure = "entries"
    """Whether demand is entries, exits or their sum."""

    def what(self) -> str:
        """Such as "bus entries at 07-10"."""
        measure = "entries and exits" if self.measure == "both" else self.measure
        whose = listed(self.category) if self.category else None
        band = f"at {self.hours}" if self.hours else None
        return " ".join(filter(None, (whose, self.mode, measure, band)))

    @model_validator(mode="after")
    def _has_places(self) -> Self:
        if self.by == "network":
            raise ValueError("by: the network is one place, so it has none to compare")
        return self


class PatternRules(Section):
    """What it takes for an order of places to count as broken."""

    min_support: float = Field(0.75, gt=0, le=1)
    """The share of a period's days on which an order must hold."""

    min_lift: float = Field(1.5, ge=0, le=2)
    """The least balanced lift: 1 is an order as common in both periods, 2 one seen in only one."""

    margin: float = Field(0.05, ge=0, le=10)
    """The share by which one place must exceed another, beyond counting noise, to be above it."""

    max_p: float | None = Field(None, gt=0, le=1)
    """The largest adjusted p to report: 0.05 unless given, and no limit with `exhaustive`."""


class Watch(PatternRules, Selection):
    """The newest comparable days, compared again and again with a baseline."""

    category: _Ids = ()
    """Only riders of these categories, such as fare types."""

    only: _Ids = ()
    """Only these places, such as the stops of a corridor."""

    window: int = Field(4, ge=1, le=LONGEST_PERIOD_DAYS)
    """How many of the newest comparable days are judged."""

    baseline: Annotated[int, Field(ge=1, le=LONGEST_PERIOD_DAYS)] | PeriodText = 15
    """A number of comparable days just before the window, or a fixed period."""

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if self.min_support <= 0.5:
            raise ValueError("min_support must be above 0.5")
        if not isinstance(self.baseline, int) and len(self.baseline) > LONGEST_PERIOD_DAYS:
            raise ValueError(f"the baseline is longer than {LONGEST_PERIOD_DAYS} days")
        return self


WatchName = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,60}$")]


class WatchSettings(Section):
    watches: dict[WatchName, Watch] = Field(default_factory=lambda: {"default": Watch()})
    """The watches by name, each a `[watches.NAME]` table. Naming any replaces the default one."""
