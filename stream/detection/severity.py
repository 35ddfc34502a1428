"""What an episode asks of a controller: to wake someone, to look today, or nothing."""

from collections.abc import Sequence
from datetime import timedelta

from tapshift.incidents import TRAITS, Severity, rank
from tapshift.places import Place
from tapshift.stream.detection.episodes import Episode, Flag, figures_of

_LOOKING_AHEAD = timedelta(hours=2)  # Longer grades more incidents as grave from the start.
# Sooner would page for every gate line that restarts, and every crowd that is held outside.
_CLOSED_AFTER_MINUTES, _AS_GOOD_AS_CLOSED_AFTER_MINUTES = 30, 60
# A network that often strays far is allowed so many deviations, up to a share of its riders.
_USUAL_DEVIATIONS, _MOST_ALLOWED = 1.5, 0.3


def severity_of(episode: Episode, entries_a_day: float) -> Severity:
    traits, flags = TRAITS[episode.kind], episode.counted
    observed, expected = figures_of(flags)
    error = sum(flag.usual_error * flag.expected for flag in flags) / max(expected, 1)
    usual = min(_USUAL_DEVIATIONS * error, _MOST_ALLOWED)
    affected = abs(expected - observed) - expected * max(traits.allowance, usual)
    grade = traits.severity(_at_stake(flags, affected), entries_a_day)
    if episode.direction == "up" or episode.measure == "exits":
        grade = min(grade, "major", key=rank)  # Everybody could still get in.
    if grade == "minor" and (_has_closure(episode) or _has_grave_drop(episode, entries_a_day)):
        return "major"
    return grade


def _has_closure(episode: Episode) -> bool:
    return any(
        flag.empty.longest > _CLOSED_AFTER_MINUTES
        or (flag.collapsed and flag.nearly_empty.longest > _AS_GOOD_AS_CLOSED_AFTER_MINUTES)
        for flag in episode.flags
        if Place.parse(flag.place).kind == "stop"
    )


def _has_grave_drop(episode: Episode, entries_a_day: float) -> bool:
    """A fall at some stops matters no less for lying inside a slight one of the network."""
    down = (flag for flag in episode.flags if flag.place and flag.direction == "down")
    fallen = [flag for flag in down if flag.aspect == "entries"]
    if episode.kind != "network" or not fallen:
        return False
    (observed, expected), (in_all, due) = figures_of(fallen), figures_of(episode.counted)
    beyond = expected * min(in_all / max(due, 1), 1) - observed
    return TRAITS["drop"].severity(_at_stake(fallen, beyond), entries_a_day) != "minor"


def _at_stake(flags: Sequence[Flag], affected: float) -> float:
    """The riders that it has cost and would cost in two more hours, but a day's worth at most.

    So a busy station's closure is grave from its first minutes, and a slight change does not
    become grave just by lasting.
    """
    lasted = max(flag.until for flag in flags) - min(flag.since for flag in flags)
    return max(affected, 0) * (min(lasted + _LOOKING_AHEAD, timedelta(days=1)) / lasted)
