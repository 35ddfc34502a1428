"""Tapshift says when and where a transit network's demand breaks from normal."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tapshift.service.library.city import City


def open(path: str | PathLike[str]) -> "City":  # noqa: A001
    """The database at `path`, with a method for each command."""
    from tapshift.service.library.city import City  # Importing the core must not cost all this.

    return City(Path(path).absolute())
