"""A feed that has fallen silent, which must not be taken for empty stations."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tapshift.stream.detection.episodes import Flag
from tapshift.stream.detection.evidence import COLLAPSE
from tapshift.stream.detection.outlook import Lane

_SILENT_BELOW = 0.02
_SHORTEST = timedelta(minutes=10)
# Under this share of the day's mean rate it is night, when silence means nothing.
_NIGHT_BELOW = 0.1


def is_silent(lane: Lane, row: int, heard: float) -> bool:
    return heard <= _SILENT_BELOW * float(lane.whole.expected[row, 0])


@dataclass
class Silence:
    """The run of silent intervals that a lane is in, if any."""

    run: Flag | None = None
    surprise: float = 0
    accepted: bool = False  # Then it is no news until the lane has been heard again.

    def extend(
        self, lane: Lane, row: int, heard: float, start: datetime, end: datetime
    ) -> Flag | None:
        """Add a silent interval. Return the run if it is by now too long for chance."""
        expected = float(lane.whole.expected[row, 0])
        if self.accepted or expected <= _NIGHT_BELOW * lane.whole.expected.mean():
            return None
        self.run = self.run or Flag("silence", lane.name, "", "down", start, end, end, 0, 0)
        self.run.extend(heard, expected, end, still_off=True)
        self.run.detected_at = end
        self.surprise += expected / float(lane.whole.below[row, 0])
        proved = self.surprise >= COLLAPSE.threshold and end - self.run.since >= _SHORTEST
        return self.run if proved else None
