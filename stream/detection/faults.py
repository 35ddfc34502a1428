"""Faults that lie in the feed and not at the stops: unusable records, and taps that came late."""

from datetime import date, datetime, timedelta

import numpy as np

from tapshift.places import Place
from tapshift.store.database import Reader
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.episodes import Episode, Flag
from tapshift.stream.detection.feed import live_tally
from tapshift.stream.detection.geography import Geography
from tapshift.stream.detection.grouping import Grouping
from tapshift.tally import Tally

_SPANS = [timedelta(minutes=minutes) for minutes in (3, 15, 90)]  # A thin feed needs a longer one.
_RECORDS_TO_TELL = 10  # Fewer may be one broken validator.
_BROKEN_SHARE, _MENDED_SHARE = 0.5, 0.2  # Far enough apart for the incident not to flap.
_BETWEEN_UPDATES = timedelta(minutes=1)  # Each update is a write.

_LATEST_TAPS = timedelta(days=1)  # A bus uploads at its depot by then. Older holes are not reread.
_FILLED_SHARE = 0.6  # Short of all, since the expectation is itself a guess.


def check_records(reader: Reader, detector: Detector, now: datetime) -> list[Episode]:
    """Flag a live feed whose records are mostly rejected. Return the episodes that changed."""
    flag = next((flag for flag in detector.standing() if flag.subject == "rejects"), None)
    recent = _recent_records(reader, now, broken=flag is not None)
    if recent is None:
        return []
    since, tally = recent
    share = tally.rejected / (tally.counted + tally.rejected)
    _explain_silence(detector, tally)
    if flag is None and share >= _BROKEN_SHARE:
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


def check_late_taps(
    baselines: Baselines, day: date, detector: Detector, now: datetime
) -> list[Episode]:
    """End the flags whose hole has since been filled. Return the episodes that this ends."""
    if not (baseline := baselines.of(day)):
        return []
    earliest = now - _LATEST_TAPS - 2 * timedelta(minutes=baseline.minutes)
    groups = {group.key: group for group in baseline.groups}
    holes = [
        flag
        for flag in detector.standing()
        if flag.direction == "down" and flag.key in groups and flag.since > earliest
    ]
    if not holes:
        return []
    span = min(flag.since for flag in holes), max(flag.until for flag in holes)
    named = all(flag.place for flag in holes)
    only = tuple(Place.parse(flag.place).id for flag in holes) if named else ()
    grid = baselines.history.heard(baseline.kinds, baseline.minutes, *span, baseline.measure, only)
    for flag in holes:
        group = groups[flag.key]
        heard = grid.between(flag.since, flag.until)
        if flag.place:
            riders = float(np.nansum(heard.at([flag.place])))
        else:
            expected = group.each.expected.sum(axis=0)
            riders = group.heard(np.nansum(heard.at(group.places), axis=0), expected)
        if riders - flag.observed >= _FILLED_SHARE * (flag.expected - flag.observed) > 0:
            flag.ending = "late"
            if flag.subject == "silence":  # Its intervals were passed over, and can now be judged.
                flag.observed, detector.monitors[flag.key].cursor = flag.expected, flag.since
    over = detector.sweep()
    for episode in over:
        episode.updated_at = max(now, episode.updated_at)
    return over
