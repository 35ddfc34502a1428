import os
import resource
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from tapshift.errors import StoreError
from tapshift.store import backup
from tapshift.store.backup import check, write_backup
from tapshift.store.disk import log_of
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.opening import open_database
from tests.support.needs import eventually


@pytest.fixture
def database(db):
    with open_database(db) as opened:
        with opened.write() as transaction:
            transaction.run("CREATE TABLE bulk AS SELECT hash(range) AS noise FROM range(200000)")
        yield opened


@pytest.fixture
def shelf(tmp_path):
    (folder := tmp_path / "backups").mkdir()
    return folder


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_new_database_its_log_and_a_backup_are_the_owners_alone(db, shelf):
    before = os.umask(0o022)
    try:
        with open_database(db) as database:
            with database.unmanaged() as session:
                session.run("CHECKPOINT")  # Which removes the first log.
            with database.write() as transaction:
                write_fact(transaction, "new", True)
            write_backup(database, shelf / "copy")
            for file in (db, log_of(db), shelf / "copy"):
                assert stat.S_IMODE(file.stat().st_mode) == 0o600
    finally:
        os.umask(before)


def test_permissions_that_were_widened_stay_and_no_log_is_left(db):
    open_database(db).close()
    db.chmod(0o640)
    with open_database(db) as database, database.write():
        assert stat.S_IMODE(log_of(db).stat().st_mode) == 0o640
    assert [file.name for file in db.parent.iterdir()] == [db.name]


@pytest.mark.parametrize("size", [5000, 300_000, 1_500_000, 2_200_000])
def test_a_backup_that_fails_leaves_nothing_and_no_mark_on_the_database(database, shelf, size):
    with files_limited_to(size), pytest.raises(StoreError):
        write_backup(database, shelf / "copy")
    assert (database.problem, database.broken, list(shelf.iterdir())) == (None, False, [])
    write_backup(database, shelf / "copy")


def test_a_backup_that_is_killed_leaves_nothing(db, shelf):
    open_database(db).close()
    script = """
import os, sys
from tapshift.service.cli import main
from tapshift.store import backup
backup.check = lambda _: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""
    killed = subprocess.run([sys.executable, "-c", script, "backup", shelf / "copy", "--db", db])
    assert killed.returncode == -9
    eventually(lambda: not list(shelf.iterdir()))


def test_what_a_power_cut_left_goes_with_the_next_backup(database, shelf):
    with database.read() as reader:
        (shelf / f".tapshift-partial-{read_fact(reader, 'database_id')}-x").mkdir()
    (shelf / ".tapshift-partial-of-another-city").mkdir()
    write_backup(database, shelf / "copy")
    assert {file.name for file in shelf.iterdir()} == {".tapshift-partial-of-another-city", "copy"}


def test_a_backup_is_one_snapshot_while_writes_go_on(database, shelf):
    done = threading.Event()

    def write():
        while not done.is_set():
            with database.write() as transaction:
                transaction.run("INSERT INTO bulk VALUES (1)")

    (writer := threading.Thread(target=write)).start()
    try:
        for number in range(3):
            write_backup(database, shelf / str(number))
    finally:
        done.set()
        writer.join()
    assert check(shelf / "2")["bulk"][0] > check(shelf / "0")["bulk"][0] >= 200_000


def test_a_copy_that_the_disk_damaged_is_not_kept(database, shelf, monkeypatch):
    def damage_then_check(file):
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)
        return check(file)

    monkeypatch.setattr(backup, "check", damage_then_check)
    with pytest.raises(StoreError, match="damaged"):
        write_backup(database, shelf / "copy")
    assert list(shelf.iterdir()) == []
