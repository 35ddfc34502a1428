"""How readily a departure from normal becomes an incident."""

from pydantic import Field

from tapshift.settings.section import Section


class DetectionSettings(Section):
    sensitivity: float = Field(1.0, ge=0.25, le=4)
    """How readily incidents open: 2 asks for half the evidence, 0.5 for twice as much."""

    accept_after_days: float = Field(28, gt=0, le=3660)
    """Days after which a change that has lasted is accepted as the new normal."""

    grace_minutes: float | None = Field(None, ge=0, le=10080)
    """How long to wait for late taps before judging an interval: by default learned by mode."""
