"""Faults that lie in the feed and not at the stops: unusable records, and taps that came late."""

from datetime import timedelta

from tapshift.service.detection.counts import aligned, read_grid
from tapshift.service.detection.feeds import live_tally
from tapshift.service.workspace import Workspace
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.episodes import Episode, Flag
from tapshift.stream.detection.geography import Geography
from tapshift.stream.detection.grouping import Grouping
from tapshift.stream.detection.outlook import Outlook

_SPANS = [timedelta(minutes=minutes) for minutes in (3, 15, 90)]  # A thin feed needs a longer one.
_RECORDS_TO_TELL = 10
_BROKEN_SHARE = 0.5
_MENDED_SHARE = 0.2

_LATEST_TAPS = timedelta(days=3)
_FILLED_SHARE = 0.6


def check_rejects(workspace: Workspace, detector: Detector) -> list[Episode]:
    """Flag a live feed whose records are mostly rejected. Return the episodes that changed."""
    now = workspace.clock.now()
    with workspace.history.database.read() as reader:
        for span in _SPANS:
            tally = live_tally(reader, now - span)
            if tally.counted + tally.rejected >= _RECORDS_TO_TELL:
                break
        else:
            return []
        share = tally.rejected / (tally.counted + tally.rejected)
        flag = next((flag for flag in detector.standing() if flag.subject == "rejects"), None)
        changed = [episode for episode in detector.episodes if flag in episode.flags]
        if flag is None:
            if share < _BROKEN_SHARE:
                return []
            flag = Flag("rejects", "", "", "down", now - span, now, now, 0, 0)
            changed = Grouping(Geography(), span).add([flag], detector.episodes, now)
        elif now - flag.until < timedelta(minutes=1):
            return []
        elif share < _MENDED_SHARE:
            flag.ending = "recovered"
        tally = live_tally(reader, flag.since)
    flag.observed, flag.expected, flag.until = tally.counted, tally.counted + tally.rejected, now
    flag.cause = max(tally.reasons, key=tally.reasons.__getitem__, default=flag.cause)
    for episode in changed:
        episode.updated_at = now
    return changed


def check_late_taps(workspace: Workspace, detector: Detector, outlook: Outlook) -> list[Episode]:
    """End the flags whose hole has since been filled. Return the episodes that this ends."""
    now = workspace.clock.now()
    lanes = {lane.name: lane for lane in outlook.lanes}
    spans: dict[tuple[object, ...], list[Flag]] = {}
    for flag in detector.standing():
        if flag.direction == "down" and flag.lane in lanes and now - flag.since < _LATEST_TAPS:
            spans.setdefault((flag.since, flag.until), []).append(flag)
    for flags in spans.values():
        grid = read_grid(
            workspace.history, outlook.pools, outlook.minutes, flags[0].since, flags[0].until
        )
        totals = grid.values.sum(axis=0)
        by_place = dict(zip(grid.stops, totals.tolist(), strict=True))
        for flag in flags:
            lane = lanes[flag.lane]
            if flag.place:
                riders = by_place.get(flag.place, 0)
            else:
                riders = float(aligned(totals, grid.stops, lane.places)[lane.counted].sum())
            if riders - flag.observed >= _FILLED_SHARE * (flag.expected - flag.observed) > 0:
                flag.ending = "late"
    over = detector.sweep()
    for episode in over:
        episode.updated_at = max(now, episode.updated_at)
    return over
