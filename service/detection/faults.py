"""Faults that lie in the feed and not at the stops: unusable records, and taps that came late."""

from datetime import datetime, timedelta
from itertools import compress

from tapshift.service.detection.counts import read_grid
from tapshift.service.detection.feeds import live_tally
from tapshift.service.workspace import Workspace
from tapshift.store.database import Reader
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.episodes import Episode, Flag
from tapshift.stream.detection.geography import Geography
from tapshift.stream.detection.grouping import Grouping
from tapshift.stream.detection.outlook import Outlook
from tapshift.tally import Tally

_SPANS = [timedelta(minutes=minutes) for minutes in (3, 15, 90)]  # A thin feed needs a longer one.
_RECORDS_TO_TELL = 10
_BROKEN_SHARE = 0.5
_MENDED_SHARE = 0.2
_BETWEEN_UPDATES = timedelta(minutes=1)

_LATEST_TAPS = timedelta(days=1)
_FILLED_SHARE = 0.6


def check_records(workspace: Workspace, detector: Detector) -> list[Episode]:
    """Flag a live feed whose records are mostly rejected. Return the episodes that changed."""
    now = workspace.clock.now()
    flag = next((flag for flag in detector.standing() if flag.subject == "rejects"), None)
    with workspace.history.database.read() as reader:
        recent = _recent_records(reader, now, broken=flag is not None)
        if recent is None:
            return []
        since, tally = recent
        share = tally.rejected / (tally.counted + tally.rejected)
        detector.rejects_accepted &= share >= _MENDED_SHARE
        _explain_silence(detector, tally)
        if flag is None and share >= _BROKEN_SHARE and not detector.rejects_accepted:
            flag = Flag("rejects", "", "", "down", since, now, now, 0, 0)
            Grouping(Geography(), now - since).add([flag], detector.episodes, now)
        elif flag is None or now - flag.until < _BETWEEN_UPDATES:
            return []
        elif share < _MENDED_SHARE:
            flag.ending = "recovered"
        tally = live_tally(reader, flag.since)
    flag.observed, flag.expected, flag.until = tally.counted, tally.counted + tally.rejected, now
    flag.cause = max(tally.reasons, key=tally.reasons.__getitem__, default=flag.cause)
    changed = [episode for episode in detector.episodes if flag in episode.flags]
    for episode in changed:
        episode.updated_at = now
    detector.sweep()
    return changed


def _recent_records(
    reader: Reader, now: datetime, *, broken: bool
) -> tuple[datetime, Tally] | None:
    """The shortest recent span that holds enough records to judge by. A longer one may tell of a
    fault that is over, so it is read only while the feed is known to be broken or still rejects."""
    for span in _SPANS:
        tally = live_tally(reader, now - span)
        if tally.counted + tally.rejected >= _RECORDS_TO_TELL:
            return now - span, tally
        if not (tally.rejected or broken):
            break
    return None


def _explain_silence(detector: Detector, tally: Tally) -> None:
    for flag in detector.standing():
        if flag.subject == "silence" and tally.unlocated > _BROKEN_SHARE * tally.counted:
            flag.cause = "Taps are arriving, but most name no stop."


def check_late_taps(workspace: Workspace, detector: Detector, outlook: Outlook) -> list[Episode]:
    """End the flags whose hole has since been filled. Return the episodes that this ends."""
    now = workspace.clock.now()
    earliest = now - _LATEST_TAPS - 2 * timedelta(minutes=outlook.minutes)
    lanes = {lane.name: lane for lane in outlook.lanes}
    holes = [
        flag
        for flag in detector.standing()
        if flag.direction == "down" and flag.lane in lanes and flag.since > earliest
    ]
    if not holes:
        return []
    span = min(flag.since for flag in holes), max(flag.until for flag in holes)
    stops = tuple(flag.place for flag in holes) if all(flag.place for flag in holes) else ()
    grid = read_grid(workspace.history, outlook.pools, outlook.minutes, *span, stops)
    column_of = {place: column for column, place in enumerate(grid.stops)}
    for flag in holes:
        lane = lanes[flag.lane]
        places = [flag.place] if flag.place else compress(lane.places, lane.counted)
        columns = [column_of[place] for place in places if place in column_of]
        riders = grid.between(flag.since, flag.until).values[:, columns].sum()
        if riders - flag.observed >= _FILLED_SHARE * (flag.expected - flag.observed) > 0:
            flag.ending = "late"
    over = detector.sweep()
    for episode in over:
        episode.updated_at = max(now, episode.updated_at)
    return over
