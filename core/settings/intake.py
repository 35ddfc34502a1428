"""What is accepted, and how long it is kept."""

from datetime import date

from pydantic import Field

from tapshift.settings.section import Section


class AcceptanceSettings(Section):
    earliest: date = date(2000, 1, 1)
    """Records from before this date are rejected."""

    future_minutes: int = Field(10, ge=0, le=10**7)
    """Records dated more than this many minutes past the clock are rejected."""

    max_stops: int = Field(50_000, ge=1)
    """The most distinct stops that the database takes, and likewise routes."""

    max_categories: int = Field(500, ge=1)
    """The most distinct categories that the database takes."""

    max_field_length: int = Field(256, ge=1)
    """The most characters in an id, a stop, a route, a mode or a category."""


class IntakeSettings(AcceptanceSettings):
    remember_ids_days: int = Field(35, ge=1, le=36_500)
    """For how many days a tap is known again, and a replacement can be undone."""

    keep_fine_months: int = Field(13, ge=1, le=1200)
    """Counts under an hour are kept for this many months before the newest data."""

    keep_rejects_days: int = Field(35, ge=1, le=36_500)
    """For how many days the positions of rejected records are kept."""
