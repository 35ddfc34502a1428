"""The files themselves. Each says in its footer whose it is and what it was made from, so the
folder alone shows what is left to do, also after a crash or a restore."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tapshift.errors import StoreError
from tapshift.service.publishing.tables import Table
from tapshift.service.writing import replacing

SCHEMA_VERSION = "1"  # Raising it writes every file again.

_OWNER, _VERSION, _MARK = "tapshift.database", "tapshift.schema", "tapshift.mark"
_UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class ParquetFolder:
    path: Path
    database_id: str

    def update(self, tables: Iterable[Table]) -> list[str]:
        """Return the names of the tables that were written or removed."""
        # Not in `counts/`, which tools read whole.
        shutil.rmtree(unfinished := self.path / _UNFINISHED, ignore_errors=True)
        (self.path / "counts").mkdir(parents=True, exist_ok=True)
        changed, wanted = [], set()
        for table in tables:
            wanted.add(file := self.path / f"{table.name}.parquet")
            footer = {_OWNER: self.database_id, _VERSION: SCHEMA_VERSION, _MARK: table.mark}
            if not footer.items() <= self._own_footer(file).items():
                unfinished.mkdir(exist_ok=True)
                with replacing(file, unfinished) as partial:
                    table.rows().write_parquet(partial, metadata=footer)
                unfinished.rmdir()
                changed.append(table.name)
        for file in set(self.path.glob("counts/*.parquet")) - wanted:
            if (_footer(file) or {}).get(_OWNER) == self.database_id:  # Its month was unloaded.
                file.unlink()
                changed.append(f"counts/{file.stem}")
        return changed

    def _own_footer(self, file: Path) -> dict[str, str]:
        """After a lost disk the service may start on an empty database, and these files may then
        be the best copy that is left."""
        footer = _footer(file)
        if footer is not None and footer.get(_OWNER) != self.database_id:
            raise StoreError(
                f"{file} was not written from this database: empty the folder, or name another "
                "as parquet_dir"
            )
        return footer or {}


def _footer(file: Path) -> dict[str, str] | None:
    """None for a file that is absent or damaged."""
    try:
        with file.open("rb") as opened:
            return pl.read_parquet_metadata(opened)
    except (FileNotFoundError, pl.exceptions.ComputeError):
        return None
