"""A feed that has fallen silent, which must not be taken for empty stations."""

from dataclasses import dataclass
from datetime import timedelta

from tapshift.arrays import Mask
from tapshift.stream.detection.baseline import ModeGroup
from tapshift.stream.detection.cusum import COLLAPSE
from tapshift.stream.detection.episodes import Flag
from tapshift.stream.detection.readings import Interval

_SHORTEST = timedelta(minutes=10)  # Shorter would page for a network hiccup.
# Under this share of the day's mean rate it is night, when silence means nothing.
_NIGHT_BELOW = 0.1


def is_night(group: ModeGroup) -> Mask:
    expected = group.whole.expected[:, 0]
    night: Mask = expected <= _NIGHT_BELOW * expected.mean()
    return night


@dataclass
class Silence:
    """The run of silent intervals that a group is in, if any."""

    run: Flag | None = None
    surprise: float = 0

    def extend(self, interval: Interval) -> Flag | None:
        """Add a silent interval. Return the run if it is by now too long for chance."""
        group, row, start, end = interval.group, interval.row, interval.start, interval.end
        expected = float(group.whole.expected[row, 0])
        if is_night(group)[row]:
            return None
        self.run = self.run or Flag("silence", group.name, "", "down", start, end, end, 0, 0)
        self.run.aspect = group.aspect
        self.run.extend(interval.heard, expected, end, still_off=True)
        self.run.detected_at = end
        self.surprise += float(group.whole.floor[row, 0] / group.whole.below[row, 0])
        proved = self.surprise >= COLLAPSE.threshold and end - self.run.since >= _SHORTEST
        return self.run if proved else None
