import re
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest

from tapshift.errors import StoreError, TapshiftError
from tapshift.service.catalogue import OPERATIONS
from tapshift.service.dispatch import perform
from tapshift.service.jobs.forecasts import ForecastJob
from tapshift.service.jobs.parquet import ParquetJob
from tapshift.service.publishing.folder import ParquetFolder
from tapshift.service.publishing.tables import tables
from tests.support.alerting import incident, store
from tests.support.needs import ROOT
from tests.support.planning import NAMES, load_counts
from tests.support.ridership import at, sampled, true_means

COUNTS = sampled(true_means(12, stops=6, first=date(2025, 6, 23)))
JULY, LATER = at(date(2025, 7, 1), 3), at(date(2025, 7, 3), 3)
MANUAL = (ROOT / "docs/tools.md").read_text()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "ridership"


def command(workspace, name, **values):
    perform(workspace, next(one for one in OPERATIONS if one.name == name), values, "json")


def files(folder):
    """Each file's identity on the disk."""
    found = (one for one in folder.rglob("*") if one.is_file())
    return {str(one.relative_to(folder)): one.stat().st_mtime_ns for one in found}


def test_the_folder_has_the_documented_columns_and_every_rider(workspace, tmp_path, folder):
    job = ParquetJob(workspace, folder)
    job.run()
    empty = {name: pl.read_parquet_schema(folder / name) for name in files(folder)}
    load_counts(workspace, tmp_path, COUNTS.between(None, JULY), minutes=1440)
    load_counts(workspace, tmp_path, COUNTS.between(JULY, None))
    store(workspace, incident(LATER))
    ForecastJob(workspace).run()
    job.run()

    documented = re.findall(r"^\| `(\S+\.parquet)` \|.*\| (`.*`) \|$", MANUAL, re.MULTILINE)
    assert len(documented) == len(files(folder)) - 1
    for name, columns in documented:
        rows = pl.read_parquet(folder / name.replace("YYYY-MM", "*"))
        assert rows.height and rows.columns == re.findall(r"`(\w+)`", columns)
        assert rows.schema == empty.get(name, rows.schema)
    (query,) = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    assert dict(duckdb.sql(query).fetchall()) == dict(zip(NAMES, COUNTS.values.sum(0), strict=True))
    july = pl.read_parquet(folder / "counts/2025-07.parquet")
    assert set(july["minutes"]) == {60} and july["day"].min() == date(2025, 7, 1)
    assert (july["local_time"] - july["time"].dt.replace_time_zone(None)).dt.total_hours()[0] == 1


def test_only_what_changed_is_written_and_a_failure_leaves_it_whole(
    workspace, tmp_path, folder, monkeypatch
):
    def changed():
        before = files(folder)
        ParquetJob(workspace, folder).run()
        return {name for name, _ in before.items() ^ files(folder).items()}

    load_counts(workspace, tmp_path, COUNTS.between(None, JULY))
    assert "counts/2025-06.parquet" in changed() and not changed()
    load_counts(workspace, tmp_path, COUNTS.between(JULY, LATER))
    assert changed() == {"counts/2025-07.parquet", "days.parquet"}

    def fill_the_disk(_rows, file, **_options):
        Path(file).write_bytes(b"PAR1")
        assert files(folder / "counts") == counted
        raise OSError(28, "No space left on device")

    load_counts(workspace, tmp_path, COUNTS.between(LATER, None))
    before, counted = files(folder), files(folder / "counts")
    with monkeypatch.context() as patch, pytest.raises(TapshiftError, match="No space left"):
        patch.setattr(pl.DataFrame, "write_parquet", fill_the_disk)
        ParquetJob(workspace, folder).run()
    assert files(folder) == before

    (folder / "stops.parquet").write_bytes(b"damaged")
    for load in 3, 2:
        command(workspace, "unload", load=load)
    assert changed() == {"counts/2025-07.parquet", "days.parquet", "stops.parquet"}
    assert not (folder / "counts/2025-07.parquet").exists()
    command(workspace, "stops merge", old="s000", new="s001")
    assert changed() == {"counts/2025-06.parquet", "stops.parquet"}

    before = files(folder)
    with pytest.raises(StoreError, match="not written from this database"):
        ParquetFolder(folder, "another").update(tables(workspace))
    assert files(folder) == before
