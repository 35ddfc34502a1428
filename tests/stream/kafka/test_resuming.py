"""What a single healthy broker cannot be made to do."""

import pytest

from tapshift.store.offsets import Checkpoint, read_checkpoints, read_gaps, write_checkpoints
from tapshift.stream.kafka.consumer import Extent, Partition
from tapshift.stream.kafka.resuming import resume_topic


@pytest.mark.parametrize(
    ("stored_id", "extent", "offset", "causes"),
    [
        ("a", Extent("a", 0, 5), 5, ["truncated"]),
        (None, Extent(None, 0, 5), 0, ["recreated"]),
        (None, Extent("a", 0, 20), 10, []),
    ],
    ids=["a lost tail is not reread", "no ids, so a shorter log is new", "an upgrade brings ids"],
)
def test_reading_resumes_within_the_log(workspace, stored_id, extent, offset, causes):
    now = workspace.clock.now()
    with workspace.database.write() as transaction:
        write_checkpoints(transaction, [Checkpoint("taps", 0, stored_id, 10, 10, now)])
        resume_topic(transaction, {Partition("taps", 0): extent}, now, skip_backlog=False)
        assert [checkpoint.next_offset for checkpoint in read_checkpoints(transaction)] == [offset]
        assert [gap.cause for gap in read_gaps(transaction)] == causes
