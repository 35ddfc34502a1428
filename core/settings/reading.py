"""How the files of a load are laid out and spelt."""

from pydantic import field_validator

from tapshift.settings.mapping import MappingSettings


class ReadingSettings(MappingSettings):
    encoding: str | None = None
    """The encoding of text files, if it is not UTF-8, UTF-16 or Windows-1252."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError("unknown: give a name such as cp1251 or gb18030") from None
        return name
