"""Writing a file for other tools, none of which may see half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tapshift.errors import InputError


@contextmanager
def replacing(target: Path, beside: Path | None = None) -> Iterator[Path]:
    """Yield a path to write. Once whole, that file takes the target's name.

    Until then it lies in a hidden folder within `beside`, by default the target's own.
    """
    try:
        with TemporaryDirectory(dir=beside or target.parent, prefix=".tapshift-") as folder:
            yield (partial := Path(folder, "partial"))
            with partial.open("rb+") as file:
                os.fsync(file.fileno())  # Or a power cut could leave the name without the bytes.
            partial.replace(target)
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot write {target}: {cause}") from None
