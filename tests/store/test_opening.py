import duckdb
import pytest

from tapshift.errors import StoreError
from tapshift.store import opening
from tapshift.store.disk import spill_folder_of
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.opening import format_version, open_database


def test_a_newer_format_is_refused(db):
    with open_database(db) as database, database.write() as transaction:
        write_fact(transaction, "format", format_version() + 1)
    with pytest.raises(StoreError, match="upgrade Tapshift"):
        open_database(db)


def test_an_older_format_is_migrated_even_by_a_reader(db, monkeypatch):
    open_database(db).close()
    migrations = (*opening.MIGRATIONS, [lambda transaction: write_fact(transaction, "new", True)])
    monkeypatch.setattr(opening, "MIGRATIONS", migrations)
    with open_database(db, read_only=True) as database, database.read() as reader:
        assert read_fact(reader, "new")
        assert read_fact(reader, "format") == len(migrations) + 1


def test_somebody_elses_database_is_left_alone(db):
    with duckdb.connect(db) as other:
        other.execute("CREATE TABLE payroll (name VARCHAR)")
    with pytest.raises(StoreError, match="not a Tapshift database"):
        open_database(db)


@pytest.mark.parametrize("name", ["notes.txt", "taps.csv"])
def test_a_file_of_another_kind_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("time,stop\n2025-01-01 08:00,a\n")
    with pytest.raises(StoreError, match=name):
        open_database(tmp_path / name)
    assert (tmp_path / name).read_text().startswith("time,stop")


def test_a_failed_write_keeps_nothing(workspace):
    with pytest.raises(duckdb.Error), workspace.database.write() as transaction:
        write_fact(transaction, "half", "done")
        transaction.run("SELECT error('no')")
    with workspace.database.read() as reader:
        assert read_fact(reader, "half") is None


def test_what_does_not_fit_in_memory_spills_beside_the_database(db):
    with open_database(db) as database, database.write() as transaction:
        transaction.run("SET memory_limit = '32MB'; SET threads = 1")
        transaction.run("CREATE TEMP TABLE big AS SELECT hash(range) FROM range(6000000)")
        assert any(spill_folder_of(db).glob("*.tmp"))
        assert spill_folder_of(db).stat().st_mode & 0o777 == 0o700
    assert list(db.parent.iterdir()) == [db]


def test_the_spill_folder_stays_until_its_last_reader_leaves(db):
    open_database(db).close()
    spill_folder_of(db).mkdir(0o755)
    with open_database(db, read_only=True):
        open_database(db, read_only=True).close()
        assert spill_folder_of(db).stat().st_mode & 0o777 == 0o700
    assert not spill_folder_of(db).exists()
