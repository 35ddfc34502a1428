from concurrent.futures import ThreadPoolExecutor

from tapshift.store.facts import read_fact, write_fact
from tapshift.store.opening import open_database
from tapshift.store.readings import take_readings


def test_questions_and_scrapes_do_not_wait_for_a_checkpoint(tmp_path):
    def run(sql):
        with database.unmanaged() as session:
            session.run(sql)

    with open_database(tmp_path / "city.duckdb") as database, ThreadPoolExecutor(1) as thread:
        with database.write() as transaction:
            write_fact(transaction, "backup", {"bytes": 7})
            for topic in ("taps", "other"):
                transaction.run(
                    """INSERT INTO kafka_offsets BY NAME SELECT ? AS topic, 0 AS partition,
                       1 AS next_offset, 3 AS end_offset, now() AS checked_at""",
                    [topic],
                )
        run("SET GLOBAL debug_checkpoint_scan_sleep_ms = 500")  # After each of some thirty tables.
        checkpoint = thread.submit(run, "CHECKPOINT")
        for _ in range(5):
            with database.read() as reader:
                assert read_fact(reader, "backup") == {"bytes": 7}
                assert take_readings(reader, ["taps"]).partitions == [{"lag": 2, "caught_up": 0}]
        assert not checkpoint.done()
        run("SET GLOBAL debug_checkpoint_scan_sleep_ms = 0")
        checkpoint.result()
