import os
from pathlib import Path

import duckdb
import pytest

from tapshift.store.disk import log_of
from tests.support.needs import eventually
from tests.support.topics import send, taps


@pytest.fixture
def entries(tapshift):
    return lambda db: tapshift("counts", "--db", db, "--format", "csv").csv()["entries"].sum()


@pytest.fixture
def backup(tapshift, db, tmp_path):
    """Of a database with one tap."""
    (tmp_path / "taps.csv").write_text("time,stop\n2025-06-06 09:00,B\n")
    tapshift("load", tmp_path / "taps.csv", "--db", db, "--timezone", "Europe/Lisbon")
    assert tapshift("backup", tmp_path / "copy", "--db", db).status == 0
    return tmp_path / "copy"


def test_a_killed_services_log_is_set_aside_with_its_database(tapshift, serve, db, backup, entries):
    service = serve()
    service.post_taps([{"time": "2025-06-07T08:00:00Z", "stop": "A"}] * 2)
    assert "stop the service first" in tapshift("restore", backup, "--db", db).error
    service.kill()
    assert log_of(db).stat().st_size

    restored = tapshift("restore", backup, "--db", db)
    assert entries(db) == 1
    aside = Path(restored.out.split()[-1].removesuffix("."))
    assert tapshift("restore", aside, "--db", db.with_name("undone")).status == 0
    assert entries(db.with_name("undone")) == 3


def flip_a_bit_in_each_block(file):
    content = bytearray(file.read_bytes())
    for position in range(20_000, len(content), 2**18):
        content[position] ^= 1
    file.write_bytes(content)


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def make_foreign(file):
    file.unlink()
    duckdb.connect(file).close()


@pytest.mark.parametrize(
    "spoil",
    [flip_a_bit_in_each_block, cut_short, make_foreign, Path.unlink, lambda f: f.write_text("")],
)
def test_a_bad_backup_changes_nothing(tapshift, db, backup, entries, spoil):
    spoil(backup)
    before = set(db.parent.iterdir())
    assert "partial" not in tapshift("restore", backup, "--db", db).error
    assert (set(db.parent.iterdir()), entries(db)) == (before, 1)


def test_a_ruined_database_is_replaced_for_its_owner(tapshift, db, backup, entries):
    db.write_text("ruined")
    if os.geteuid() == 0:
        os.chown(db, 10001, 10001)
    owner = db.stat().st_uid
    assert tapshift("restore", backup, "--db", db).status == 0
    assert (entries(db), db.stat().st_uid, db.stat().st_mode & 0o777) == (1, owner, 0o600)


def test_a_folder_with_two_databases_backups_needs_a_choice(tapshift, db, tmp_path):
    for owner in ("aaaaaaaa", "bbbbbbbb"):
        (tmp_path / f"tapshift-{owner}-20250101T000000Z.duckdb").touch()
    assert "several databases" in tapshift("restore", tmp_path, "--db", db).error


def test_a_backup_from_a_clock_that_was_ahead_is_not_taken_for_the_newest(tapshift, db, tmp_path):
    for year in (2025, 2125):
        (tmp_path / f"tapshift-aaaaaaaa-{year}0101T000000Z.duckdb").touch()
    assert "dated in the future" in tapshift("restore", tmp_path, "--db", db).error


@pytest.mark.xdist_group("kafka")
def test_after_a_lost_disk_kafka_makes_up_the_rest(tapshift, serve, broker, topic, db, tmp_path):
    folder = tmp_path / "backups"
    source = ["--timezone", "UTC", "--kafka", broker.bootstrap, "--topic", topic]

    def counted(service):
        return sum(row["entries"] for row in service.get("/v1/counts"))

    send(broker, topic, taps(30), partitions=3)
    service = serve(*source, "--backup-dir", folder, "--backup-every-hours", 1 / 3600)
    eventually(lambda: counted(service) == 30)
    earlier = set(folder.glob("*.duckdb"))
    eventually(lambda: len(set(folder.glob("*.duckdb")) - earlier) > 1)
    service.kill()
    send(broker, topic, taps(12), partitions=3)
    db.unlink()

    assert tapshift("restore", folder, "--db", db).status == 0
    service = serve(*source)
    assert eventually(lambda: (total := counted(service)) >= 42 and total) == 42
