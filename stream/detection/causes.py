"""What the agency has told riders of an episode, and where it has told them nothing."""

from collections.abc import Collection
from datetime import datetime, timedelta

from tapshift.notices import Notice
from tapshift.stream.detection.episodes import Episode

_MOST_CAUSES = 5
# The feed shows only the present, so it cannot say what riders were told of an older episode.
_RECENT = timedelta(hours=2)


def explain(episode: Episode, notices: Collection[Notice] | None, now: datetime) -> bool:
    """Return whether this changed the episode. A cause stays after its notice is withdrawn."""
    before = list(episode.causes), episode.unannounced
    flags = [flag for flag in episode.main if flag.aspect != "categories"]
    places = {flag.place for flag in flags}
    current = (
        one for one in notices or () if one.holds_during(episode.since, max(now, episode.since))
    )
    matching = [one for one in current if flags and (one.whole_network or one.places & places)]
    # The most particular first, since the summary quotes that one.
    matching.sort(key=lambda one: (one.whole_network, len(one.places)))
    causes = {cause.id: cause for cause in [*episode.causes, *(one.told for one in matching)]}
    episode.causes = list(causes.values())[:_MOST_CAUSES]
    for flag in flags:
        flag.announced |= any(one.whole_network or flag.place in one.places for one in matching)
    if notices is None or (now - episode.updated_at > _RECENT and not episode.unannounced):
        episode.unannounced = []
    elif episode.kind == "drop":
        untold = {flag.place for flag in flags if flag.has_collapsed and not flag.announced}
        episode.unannounced = sorted(untold)
    return before != (episode.causes, episode.unannounced)
