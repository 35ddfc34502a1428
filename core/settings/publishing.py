"""What the service hands to other people and tools by itself."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic_settings import NoDecode

from tapshift.settings.section import Section, split_list

_Cycles = Annotated[
    tuple[Literal["week", "month"], ...],
    NoDecode,
    BeforeValidator(lambda given: split_list(given, ()) if isinstance(given, str) else given),
]


class PublishingSettings(Section):
    report_every: _Cycles = ()
    """Send each week's or month's ridership report to the webhooks, chats and mailboxes."""

    parquet_dir: Path | None = None
    """A folder in which to keep counts, stops, incidents and forecasts as Parquet files."""

    parquet_every_minutes: float = Field(10, gt=0, le=24 * 60)
    """How often that folder is brought up to date."""
