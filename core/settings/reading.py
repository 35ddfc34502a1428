"""How the files of a load are laid out and spelt."""

from typing import Literal

from pydantic import field_validator

from tapshift.settings.mapping import MappingSettings

Across = Literal["time", "stop", "category"]

_STOP_FIELDS = ("stop", "name", "lat", "lon", "line", "zone", "mode", "station", "code")


class ReadingSettings(MappingSettings):
    sheet: tuple[str, ...] = ()
    """The sheet of a workbook to read. Without this, all that have the header are."""

    wide: Across | None = None
    """What the columns stand for, in a table that has a column of counts for each."""

    cumulative: bool | None = None
    """Whether the counts are readings of counters that only go up."""

    missing: tuple[str, ...] = ()
    """A value that marks a count as unknown, such as -1."""

    stop_column: tuple[str, ...] = ()
    """FIELD=NAME: the column of the stops file that holds a field, such as name=descrizione."""

    encoding: str | None = None
    """The encoding of text files, if it is not UTF-8, UTF-16 or Windows-1252."""

    @property
    def stop_columns(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in self.stop_column)
        return {field.strip().replace("line", "lines"): name.strip() for field, _, name in pairs}

    @field_validator("stop_column")
    @classmethod
    def _known_stop_fields(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        if not all("=" in pair and pair.split("=")[0].strip() in _STOP_FIELDS for pair in pairs):
            raise ValueError(f"write FIELD=NAME, where FIELD is one of {', '.join(_STOP_FIELDS)}")
        return pairs

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError("unknown: give a name such as cp1251 or gb18030") from None
        return name
