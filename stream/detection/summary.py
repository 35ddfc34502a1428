"""An episode as an incident: its figures, its stops, and the sentences that tell of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from operator import sub

from tapshift.calendar import Calendar
from tapshift.incidents import TRAITS, AffectedStop, Incident, Severity, rank
from tapshift.places import UNASSIGNED, Place
from tapshift.stops import Stops
from tapshift.stream.detection.episodes import Episode, Flag
from tapshift.wording import counted, listed

_NAMES_SHOWN = 4  # A summary has to fit a pager.
_LOOKING_AHEAD = timedelta(hours=2)  # Longer grades more incidents as grave from the start.
_ALIKE = 2 / 3  # Two gaps in this ratio may be the same riders, given the error of each.
_TELLING_SHARE = 0.1  # A place with less of an incident's riders does not date its end.
_RESOLUTIONS = {
    "late": "Late taps arrived and filled the gap: the riders were there.",
    "closed": "It turned into a closure, which is an incident of its own.",
    "planned": "This is covered by a listed plan.",
    "mistimed": "The machine's clock was ahead: these taps were not yet due.",
}


@dataclass(frozen=True)
class Narrator:
    stops: Stops
    calendar: Calendar
    entries_a_day: float
    daily: bool

    def incident(self, episode: Episode) -> Incident:
        observed, expected = _figures(episode.main)
        affected = abs(expected - observed)
        places = _merged(flag for flag in episode.flags if flag.place)
        return Incident(
            id=episode.id,
            kind=episode.kind,
            severity=self._severity(episode, affected),
            since=episode.since,
            opened_at=episode.opened_at,
            updated_at=episode.updated_at,
            resolved_at=episode.updated_at if episode.over else None,
            summary=self._summary(episode, places, _comparison(observed, expected)),
            resolution=self._resolution(episode) if episode.over else None,
            observed=round(observed),
            expected=round(expected),
            riders_affected=round(affected),
            stops=tuple(self._affected(flag) for flag in places),
            modes=_modes(episode),
            level=_level(episode.main),
        )

    def _severity(self, episode: Episode, affected: float) -> Severity:
        grade = TRAITS[episode.kind].severity(_at_stake(episode, affected), self.entries_a_day)
        stops = (
            flag for flag in episode.flags if flag.place and Place.parse(flag.place).kind == "stop"
        )
        return max(grade, "major", key=rank) if any(flag.was_closed for flag in stops) else grade

    def _affected(self, flag: Flag) -> AffectedStop:
        return AffectedStop(
            stop=flag.place,
            name=Place.parse(flag.place).name(self.stops.names),
            direction=flag.direction,
            detected_at=flag.detected_at,
            observed=round(flag.observed),
            expected=round(flag.expected),
            level=round(flag.level, 3),
            back_at=flag.until if _is_back(flag) else None,
        )

    def _summary(self, episode: Episode, places: list[Flag], comparison: str) -> str:
        since = self._when(episode.since)
        if episode.kind == "feed":
            return " ".join(map(self._feed_fault, _merged_feed(episode.flags)))
        moved = "fell" if episode.direction == "down" else "rose"
        down = [flag for flag in places if flag.direction == "down"]
        up = [flag for flag in places if flag.direction == "up"]
        if episode.kind == "network":
            modes = _modes(episode)
            where = "the network" if UNASSIGNED in modes else f"the {listed(modes)} network"
            text = f"Demand {moved} across {where} from {since}: {comparison}."
            for flags, side in (down, "below"), (up, "above"):
                text += f" Well {side} the rest: {self._names(flags)}." if flags else ""
            return text
        main = down or up
        moved = "collapsed" if all(flag.collapsed for flag in main) else moved
        text = f"Demand {moved} at {self._names(main)} from {since}: {comparison}."
        text += "" if episode.over else self._returns(main)
        if down and up:
            lost, extra = (abs(sub(*_figures(flags))) for flags in (down, up))
            if extra <= lost:
                text += f" Riders seem to have gone to {self._names(up)}, with {extra:,.0f} more."
            else:
                text += f" Nearby, demand rose at {self._names(up)} by {extra:,.0f}."
        return text + "".join(map(self._late_upload, up))

    def _returns(self, flags: Sequence[Flag]) -> str:
        if not (back := [flag for flag in flags if _is_back(flag)]):
            return ""
        until = self._when(max(flag.until for flag in back))
        return f" It was back to normal at {self._names(back)} by {until}."

    def _late_upload(self, rise: Flag) -> str:
        missing = rise.after.expected - rise.after.observed if rise.after else 0
        if not (
            rise.after and _ALIKE < missing / max(rise.observed - rise.expected, 1) < 1 / _ALIKE
        ):
            return ""
        return (
            f" {self._names([rise])} was {missing:,.0f} short from {self._when(rise.after.since)}, "
            "which was probably a late upload of these taps."
        )

    def _feed_fault(self, flag: Flag) -> str:
        since, missing = self._when(flag.since), flag.expected - flag.observed
        if flag.subject == "rejects":
            return (
                f"{missing:,.0f} of {flag.expected:,.0f} records were rejected from {since}, "
                f"mostly as: {flag.cause}. `tapshift rejects` lists them."
            )
        modes = sorted(set(flag.group.split("+")))
        feed = "The feed" if UNASSIGNED in modes else f"The {listed(modes)} feed"
        if flag.ending == "late":
            return f"{feed} paused from {since}, and has caught up."
        comparison = _comparison(flag.observed, flag.expected)
        return f"{feed} fell silent from {since}: {comparison}. {flag.cause}".strip()

    def _resolution(self, episode: Episode) -> str:
        endings = {flag.ending for flag in episode.main}
        for ending, sentence in _RESOLUTIONS.items():
            if ending in endings and (ending != "closed" or len(endings) == 1):
                return sentence
        gaps = [(abs(flag.observed - flag.expected), flag.until) for flag in episode.main]
        until = self._when(max(end for gap, end in gaps if gap >= _TELLING_SHARE * max(gaps)[0]))
        subject = (
            "Taps were being counted again"
            if episode.kind == "feed"
            else "Demand was back to normal"
        )
        return f"{subject} by {until}."

    def _names(self, flags: Sequence[Flag]) -> str:
        names = [Place.parse(flag.place).name(self.stops.names) for flag in flags]
        if len(names) > _NAMES_SHOWN + 1:
            names[_NAMES_SHOWN:] = [f"{len(names) - _NAMES_SHOWN} others"]
        return listed(names)

    def _when(self, instant: datetime) -> str:
        local = instant.astimezone(self.calendar.zone)
        day = f"{local.day} {local:%B %Y}"
        return day if self.daily else f"{local:%H:%M} on {day}"


def _is_back(flag: Flag) -> bool:
    return flag.ending in ("recovered", "late")


def _comparison(observed: float, expected: float) -> str:
    """
    >>> _comparison(480, 1200)
    '480 riders against 1,200 expected, 720 fewer'
    """
    if observed == 0:
        return f"none of the {expected:,.0f} riders expected"
    gap = round(observed) - round(expected)
    return (
        f"{counted(round(observed), 'rider')} against {expected:,.0f} expected, "
        f"{abs(gap):,} {'fewer' if gap < 0 else 'more'}"
    )


def _figures(flags: Sequence[Flag]) -> tuple[float, float]:
    """Observed and expected riders. Routes repeat their stops' riders, and rejects repeat those of
    a silence, so whichever tells of more is taken."""
    sums = {False: (0.0, 0.0), True: (0.0, 0.0)}
    for flag in flags:
        repeats = Place.parse(flag.place).kind != "stop" or flag.subject == "rejects"
        sums[repeats] = sums[repeats][0] + flag.observed, sums[repeats][1] + flag.expected
    return max(sums.values(), key=lambda pair: abs(pair[0] - pair[1]))


def _at_stake(episode: Episode, affected: float) -> float:
    """The riders that it has cost and would cost in two more hours, but a day's worth at most.

    So a busy station's closure is grave from its first minutes, and a slight change does not
    become grave just by lasting.
    """
    lasted = max(flag.until for flag in episode.main) - episode.since
    return affected * (min(lasted + _LOOKING_AHEAD, timedelta(days=1)) / lasted)


def _level(flags: Sequence[Flag]) -> float:
    going_on = [flag for flag in flags if not flag.ending] or flags
    expected = sum(flag.expected for flag in going_on)
    return round(sum(flag.level * flag.expected for flag in going_on) / max(expected, 1), 3)


def _modes(episode: Episode) -> tuple[str, ...]:
    groups = (flag.group for flag in episode.main if flag.subject in ("level", "silence"))
    return tuple(sorted({mode for group in groups for mode in group.split("+")}))


def _together(first: Flag, second: Flag) -> Flag:
    return replace(
        first,
        observed=first.observed + second.observed,
        expected=first.expected + second.expected,
        until=second.until,
        latest_observed=second.latest_observed,
        latest_expected=second.latest_expected,
        ending=second.ending,
    )


def _merged(flags: Iterable[Flag]) -> list[Flag]:
    """One flag for each place and direction, the most affected first."""
    merged: dict[tuple[str, str], Flag] = {}
    for flag in flags:
        key = flag.place, flag.direction
        merged[key] = _together(merged[key], flag) if key in merged else flag
    return sorted(
        merged.values(), key=lambda flag: (-abs(flag.observed - flag.expected), flag.place)
    )


def _merged_feed(flags: Iterable[Flag]) -> list[Flag]:
    """One flag for the rejects, and one for all the groups that are silent."""
    merged: dict[str, Flag] = {}
    for flag in flags:
        first = merged.get(flag.subject)
        groups = f"{first.group}+{flag.group}" if first else flag.group
        merged[flag.subject] = replace(_together(first, flag), group=groups) if first else flag
    return [merged[subject] for subject in sorted(merged)]
