from datetime import timedelta

import pytest

from tapshift.service.jobs.upkeep import UpkeepJob
from tapshift.store.rejects import read_rejects
from tests.support.taps import stored, take, tallies


def rows_in(workspace, table):
    with workspace.database.read() as reader:
        return reader.value(f"SELECT count(*) FROM {table}")


def test_fine_counts_roll_off_behind_the_newest_data_and_hours_stay(workspace):
    take(
        workspace,
        [
            {"time": f"{day} 08:10", "stop": "A"}
            for day in ("2020-01-14", "2020-01-15", "2021-02-15")
        ],
    )
    hours, job = stored(workspace), UpkeepJob(workspace)
    assert job.run()
    assert {time[:10] for time, _ in stored(workspace, 5)} == {"2020-01-15", "2021-02-15"}
    assert stored(workspace) == hours
    assert workspace.history.days().frame["minutes"].to_list() == [60, 5, 5]
    assert not job.run()


def days_later(workspace, days):
    workspace.clock.time += timedelta(days=days)
    take(workspace, [{"time": workspace.clock.time.isoformat(), "stop": "B"}], "buses")
    UpkeepJob(workspace).run()


def test_ids_and_rejects_last_35_days_from_their_arrival(workspace):
    tap = {"id": "1", "time": "2025-03-01 08:10", "stop": "A"}
    take(workspace, [tap, {"time": "?"}])
    days_later(workspace, 35)
    assert take(workspace, [tap]).repeated == 1
    days_later(workspace, 1)
    with workspace.database.read() as reader:
        assert read_rejects(reader).is_empty()
    assert take(workspace, [tap]).reasons == {"overlaps taps whose ids are forgotten": 1}
    assert take(workspace, [tap | {"time": "2025-03-01 08:15"}]).counted == 1


@pytest.mark.parametrize("days", [1, 40, 4000])
def test_a_clock_that_jumps_ahead_deletes_nothing(workspace, days):
    taps = [{"id": str(number), "time": "2025-11-12 11:58", "stop": "A"} for number in range(1200)]
    take(workspace, [*taps[:600], {"time": "?"}])
    workspace.clock.time += timedelta(days=days)
    days_later(workspace, 0)  # One validator's clock is as wrong.
    workspace.clock.time -= timedelta(days=days)
    tally = take(workspace, taps)
    assert (tally.counted, tally.repeated, rows_in(workspace, "rejects")) == (600, 600, 1)
    assert stored(workspace, 5)["2025-11-12T11:55+00:00", "A"] == 1200


def test_merging_changes_no_sum_and_no_revision(workspace):
    for _ in range(20):
        take(workspace, [{"time": "2025-11-11 08:10", "stop": "A"}, {"time": "?"}])
        workspace.clock.time += timedelta(seconds=1)

    def seen():
        revisions = workspace.history.days().frame["revision"].to_list()
        return stored(workspace), stored(workspace, 5), tallies(workspace), revisions

    before = seen()
    UpkeepJob(workspace).run()
    assert seen() == before
    tables = ("fine_counts", "hourly_counts", "tallies", "lateness")
    assert [rows_in(workspace, table) for table in tables] == [1, 1, 2, 1]
