"""Which new flags belong to one disruption.

Places join when they move the same way and either lie close, or share a line and break at about
the same time. Where nothing is known of a place, time and direction decide. A rise next to a drop
joins the drop: those are its riders, going elsewhere. A closure never hides in an older incident.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from tapshift.stream.detection.episodes import Episode, EpisodeKind, Flag
from tapshift.stream.detection.geography import Geography

# Longer spans split fewer disruptions in two, and join more that are unrelated.
TOGETHER, _SPREADING = timedelta(minutes=30), timedelta(hours=2)
_RELAPSE = timedelta(days=1)  # A place that was back for longer has a new disruption.
_WIDESPREAD_PLACES = 25  # So many at once have one cause, wherever they lie.
_KINDS: dict[str, EpisodeKind] = {
    "level": "network",
    "silence": "feed",
    "rejects": "feed",
    "down": "drop",
    "up": "surge",
}


@dataclass(frozen=True)
class Grouping:
    geography: Geography
    interval: timedelta

    def add(self, flags: Iterable[Flag], episodes: list[Episode], now: datetime) -> list[Episode]:
        """Put each flag in an episode, opening any that are needed. Return those that grew."""
        # What explains most comes first, so that the rest can join it.
        waiting = sorted(flags, key=lambda flag: (bool(flag.place), flag.direction, _size(flag)))
        grown = [episode for episode in episodes if self._absorb(episode, waiting)]
        while waiting:
            first = waiting.pop(0)
            kind = _KINDS[first.direction if first.place else first.subject]
            episode = Episode(kind, now, now, [first])
            if first.place and len(waiting) >= _WIDESPREAD_PLACES:
                _move(
                    waiting, [one for one in waiting if one.direction == first.direction], episode
                )
            self._absorb(episode, waiting)
            episodes.append(episode)
            grown.append(episode)
        return grown

    def _absorb(self, episode: Episode, waiting: list[Flag]) -> bool:
        """Take in every flag that belongs, also by way of another that has just been taken in."""
        size, members = len(episode.flags), list(episode.main)
        while members and not episode.over:
            joining = [flag for flag in waiting if self._belongs(flag, episode, members)]
            _move(waiting, joining, episode)
            members = [flag for flag in joining if flag.direction == episode.direction]
        return len(episode.flags) > size

    def _belongs(self, flag: Flag, episode: Episode, members: list[Flag]) -> bool:
        if not flag.place:
            alike = (_KINDS[flag.subject], flag.direction) == (episode.kind, episode.direction)
            return alike and (episode.kind == "feed" or self._carries_on(flag, episode))
        if episode.kind in ("feed", "opening"):
            return False
        if flag.aspect == "exits" and any(_mirrors(flag, other) for other in episode.flags):
            return True
        if flag.direction == "down" and flag.has_collapsed and not self._began_with(flag, episode):
            return False
        if episode.kind == "network":  # Places never all move by the same amount.
            own = (level for level in episode.main if level.group == flag.group)
            return flag.aspect != "categories" and any(self._is_during(flag, one) for one in own)
        return any(self._linked(flag, other) for other in members)

    def _carries_on(self, level: Flag, episode: Episode) -> bool:
        """A quiet mode may be slow to show that it is back, which is no reason to join it."""
        own = [other for other in episode.main if other.group == level.group]
        return any(self._is_during(level, other) for other in own or episode.main)

    def _is_during(self, flag: Flag, level: Flag) -> bool:
        return flag.since - level.until <= max(_SPREADING, self.interval)

    def _began_with(self, closure: Flag, episode: Episode) -> bool:
        """A later closure is news of its own, unless it is the same closure spreading."""
        first = min(episode.main, key=lambda flag: flag.since)
        spreading = any(flag.has_collapsed and not flag.ending for flag in episode.main)
        return _gap(closure, first) <= (_SPREADING if spreading else TOGETHER)

    def _linked(self, flag: Flag, other: Flag) -> bool:
        if "categories" in (flag.aspect, other.aspect):  # Riders go from one ticket to another.
            diverted = flag.direction == other.direction or other.direction == "down"
            return flag.aspect == other.aspect and diverted and self._within(TOGETHER, flag, other)
        geography = self.geography
        close = flag.place in geography.neighbours(other.place)
        if flag.direction != other.direction:
            diverted = other.direction == "down" and close and flag.place != other.place
            return diverted and not other.ending and self._within(_SPREADING * 2, flag, other)
        if close:
            relapse = flag.place == other.place and flag.since - other.until <= _RELAPSE
            return relapse or self._within(_SPREADING, flag, other)
        known = geography.knows(flag.place) and geography.knows(other.place)
        apart = geography.lines_of(flag.place).isdisjoint(geography.lines_of(other.place))
        return not (known and apart) and self._within(TOGETHER, flag, other)

    def _within(self, span: timedelta, flag: Flag, other: Flag) -> bool:
        return _gap(flag, other) <= max(span, self.interval * (span // _SPREADING + 1))


def _gap(flag: Flag, other: Flag) -> timedelta:
    return min(abs(flag.since - other.since), abs(flag.detected_at - other.detected_at))


def _mirrors(exits: Flag, other: Flag) -> bool:
    return (exits.place, exits.direction) == (other.place, other.direction) and not other.ending


def _size(flag: Flag) -> tuple[float, str]:
    return -abs(flag.observed - flag.expected), flag.place


def _move(waiting: list[Flag], joining: list[Flag], episode: Episode) -> None:
    moved = {id(flag) for flag in joining}
    waiting[:] = [flag for flag in waiting if id(flag) not in moved]
    episode.flags += joining
