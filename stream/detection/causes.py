"""What the agency has told riders of an episode, and where it has told them nothing."""

from collections.abc import Collection
from datetime import datetime, timedelta

from tapshift.notices import Notice
from tapshift.stream.detection.episodes import Episode, Flag

_MOST_CAUSES = 5
# The feed shows only the present, so it cannot say what riders were told of an older episode.
_RECENT = timedelta(hours=2)
# With these effects, a notice for a whole line may be about anything. One that began long before
# a disruption is not about that.
_VAGUE, _FRESH = ("other_effect", "unknown_effect"), timedelta(hours=2)


def explain(episode: Episode, notices: Collection[Notice] | None, now: datetime) -> bool:
    """Return whether this changed the episode. A cause stays after its notice is withdrawn."""
    before = list(episode.causes), episode.unannounced
    flags = [flag for flag in episode.main if flag.aspect != "categories"]
    current = (
        one for one in notices or () if one.holds_during(episode.since, max(now, episode.since))
    )
    matching = [one for one in current if any(_covers(one, flag) for flag in flags)]
    # The most particular first, since the summary quotes that one.
    matching.sort(key=lambda one: (not one.places, len(one.places), not one.closed_stops))
    told = [one.told for one in matching]
    best = [one for one in told[:1] if all(one.id != old.id for old in episode.causes)]
    causes = {cause.id: cause for cause in [*best, *episode.causes, *told]}
    episode.causes = list(causes.values())[:_MOST_CAUSES]
    for flag in flags:
        flag.announced |= any(_covers(one, flag) for one in matching)
    if notices is None or (now - episode.updated_at > _RECENT and not episode.unannounced):
        episode.unannounced = []
    elif episode.kind == "drop":
        untold = {flag.place for flag in flags if flag.has_collapsed and not flag.announced}
        episode.unannounced = sorted(untold)
    return before != (episode.causes, episode.unannounced)


def is_suspended(
    modes: Collection[str], notices: Collection[Notice] | None, start: datetime, end: datetime
) -> bool:
    """Whether riders are told that none of these modes runs. That makes no plan, which would
    excuse everything: the agency may be one of several in the feed, or run some trips after all."""
    halts = [
        one
        for one in notices or ()
        if one.told.effect == "no_service" and one.holds_during(start, end)
    ]
    return all(any(one.is_about_mode(mode) for one in halts) for mode in modes)


def _covers(notice: Notice, flag: Flag) -> bool:
    effect = notice.told.effect
    if effect == "additional_service" and flag.direction == "down":
        return False
    if flag.place not in notice.places:
        return any(map(notice.is_about_mode, flag.group.split("+")))
    if effect in _VAGUE and flag.place not in notice.named:
        return any(start and abs(start - flag.since) <= _FRESH for start, _ in notice.spans)
    return True
