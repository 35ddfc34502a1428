"""An episode as an incident: its figures, its stops, and the sentences that tell of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from operator import sub

import polars as pl

from tapshift.batch.impact.diversion import Diversion
from tapshift.calendar import Calendar
from tapshift.incidents import AffectedStop, Incident, Severity
from tapshift.places import UNASSIGNED, Measure, Place
from tapshift.stops import Stops
from tapshift.stream.detection.episodes import Episode, Flag, figures_of
from tapshift.stream.detection.severity import severity_of
from tapshift.wording import counted, listed, plural

_NAMES_SHOWN = 4  # A summary has to fit a pager.
_ALIKE = 2 / 3  # Two gaps in this ratio may be the same riders, given the error of each.
_TELLING_SHARE = 0.1  # A place with less of an incident's riders does not date its end.
_RESOLUTIONS = {
    "late": "Late taps arrived and filled the gap: the riders were there.",
    "closed": "It turned into a closure, which is an incident of its own.",
    "eased": "It is back at the low level of an earlier incident, which goes on.",
    "planned": "This is covered by a listed plan.",
    "mistimed": "The machine's clock was ahead: these taps were not yet due.",
    "lapsed": "No exits have been recorded for a week, so they are no longer expected.",
}


@dataclass(frozen=True)
class Narrator:
    stops: Stops
    calendar: Calendar
    entries_a_day: float
    daily: bool

    def incident(self, episode: Episode) -> Incident:
        observed, expected = figures_of(episode.counted)
        affected = abs(expected - observed)
        places = _merged(flag for flag in episode.flags if flag.place)
        comparison = _comparison(observed, expected, episode.measure)
        return Incident(
            id=episode.id,
            kind=episode.kind,
            severity=self.severity(episode),
            since=episode.since,
            opened_at=episode.opened_at,
            updated_at=episode.updated_at,
            resolved_at=episode.updated_at if episode.over else None,
            summary=self._summary(episode, places, comparison) + self._causes(episode, places),
            resolution=self._resolution(episode) if episode.over else None,
            observed=round(observed),
            expected=round(expected),
            riders_affected=round(affected),
            measure=episode.measure,
            stops=tuple(self._affected(flag, episode) for flag in places),
            modes=_modes(episode),
            causes=tuple(episode.causes),
            unannounced=tuple(episode.unannounced),
            level=None if episode.kind == "opening" else _level(episode.counted),
        )

    def severity(self, episode: Episode) -> Severity:
        return severity_of(episode, self.entries_a_day)

    def _affected(self, flag: Flag, episode: Episode) -> AffectedStop:
        same = [
            one
            for one in episode.flags
            if (one.place, one.direction) == (flag.place, flag.direction)
        ]
        exits = [one.aspect == "exits" for one in same]
        return AffectedStop(
            stop=flag.place,
            name=Place.parse(flag.place).name(self.stops.names),
            direction=flag.direction,
            detected_at=flag.detected_at,
            observed=round(flag.observed),
            expected=round(flag.expected),
            level=None if flag.subject == "opening" else round(flag.level, 3),
            measure="exits" if all(exits) else "both" if any(exits) else "entries",
            closed_minutes=max(one.empty.longest for one in same),
            back_at=flag.until if _is_back(flag) or flag.ending == "eased" else None,
            late_since=short.since if (short := _made_up_by(flag)) else None,
        )

    def _summary(self, episode: Episode, places: list[Flag], comparison: str) -> str:
        since = self._when(episode.since)
        if episode.kind == "feed":
            return " ".join(map(self._feed_fault, _merged_feed(episode.counted)))
        if episode.kind == "opening":
            return self._opening(episode, places)
        moved = "fell" if episode.direction == "down" else "rose"
        down = [flag for flag in places if flag.direction == "down"]
        up = [flag for flag in places if flag.direction == "up"]
        if episode.kind == "network":
            modes = _modes(episode)
            where = "the network" if UNASSIGNED in modes else f"the {listed(modes)} network"
            text = f"Demand {moved} across {where} from {since}: {comparison}."
            text += " That leaves out the riders of other incidents." * episode.is_in_part
            for flags, side in (down, "below"), (up, "above"):
                text += f" Well {side} the rest: {self._names(flags)}." if flags else ""
            return text
        counted_at = {flag.place for flag in episode.counted}
        main = [flag for flag in down or up if flag.place in counted_at]
        moved = "collapsed" if all(flag.collapsed for flag in main) else moved
        aspect = episode.counted[0].aspect
        subject = "Exits" if aspect == "exits" else "Demand"
        at = "in" if aspect == "categories" else "at"
        counted_since = min(flag.since for flag in episode.counted)
        began = self._when(counted_since)
        text = f"{subject} {moved} {at} {self._names(main)} from {began}: {comparison}."
        text += f" Exits had moved from {since}." * (episode.since < counted_since)
        text += "" if episode.over else self._returns(main)
        if others := [flag for flag in down or up if flag.place not in counted_at]:
            text += f" Exits {'fell' if down else 'rose'} at {self._names(others)} too."
        up = [flag for flag in up if flag.aspect == aspect]
        if down and up:
            diversion = Diversion.of(sub(*figures_of(main)), {"": sub(*figures_of(up))})
            extra = diversion.moved
            if diversion.accounts_for_all:
                text += f" Riders seem to have gone to {self._names(up)}, with {extra:,.0f} more."
            else:
                where = "Meanwhile" if aspect == "categories" else "Nearby"
                text += f" {where}, {subject.lower()} rose {at} {self._names(up)} by {extra:,.0f}."
        return text + "".join(map(self._late_upload, up))

    def _causes(self, episode: Episode, places: list[Flag]) -> str:
        text = f' Service alert: "{episode.causes[0].header}".' if episode.causes else ""
        down = [flag for flag in places if flag.direction == "down"]
        if untold := [flag for flag in down if flag.place in episode.unannounced]:
            where = self._names(untold) if episode.causes else "it"
            covers = (
                f"covered {where}"
                if episode.over
                else f"covers {where}, so riders have not been told"
            )
            text += f" No service alert {covers}."
        return text

    def _opening(self, episode: Episode, places: list[Flag]) -> str:
        rows = self.stops.frame.filter(
            pl.col("stop").is_in([Place.parse(flag.place).id for flag in places])
        )
        lines = [set(of_stop or ()) for of_stop in rows["lines"].to_list()]
        shared = sorted(set.intersection(*lines)) if len(lines) == len(places) > 1 else []
        what = self._names(places)
        if shared:
            what = (
                f"{len(places)} stops of {listed([Place('line', one).name({}) for one in shared])}"
            )
        edges = episode.since, max(flag.until for flag in places) - timedelta.resolution
        first, last = (_in_words(self.calendar.day_of(edge)) for edge in edges)
        riders = counted(round(sum(flag.observed for flag in places)), "rider")
        return f"{what} opened on {first}: {riders} by {last}."

    def _returns(self, flags: Sequence[Flag]) -> str:
        if not (back := [flag for flag in flags if _is_back(flag)]):
            return ""
        until = self._when(max(flag.until for flag in back))
        return f" It was back to normal at {self._names(back)} by {until}."

    def _late_upload(self, rise: Flag) -> str:
        if not (short := _made_up_by(rise)):
            return ""
        missing = short.expected - short.observed
        return (
            f" {self._names([rise])} was {missing:,.0f} short from {self._when(short.since)}, "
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
        if flag.aspect == "exits":
            gone = _comparison(flag.observed, flag.expected, "exits")
            return f"{feed} has had entries but hardly any exits from {since}: {gone}."
        if flag.ending == "late":
            return f"{feed} paused from {since}, and has caught up."
        comparison = _comparison(flag.observed, flag.expected)
        return f"{feed} fell silent from {since}: {comparison}. {flag.cause}".strip()

    def _resolution(self, episode: Episode) -> str:
        if episode.kind == "opening":
            return (
                "They have taken nobody for a week."
                if len(episode.flags) > 1
                else "It has taken nobody for a week."
            )
        endings = {flag.ending for flag in episode.counted}
        for ending, sentence in _RESOLUTIONS.items():
            if ending in endings and (ending != "closed" or len(endings) == 1):
                return sentence
        gaps = [(abs(flag.observed - flag.expected), flag.until) for flag in episode.counted]
        until = self._when(max(end for gap, end in gaps if gap >= _TELLING_SHARE * max(gaps)[0]))
        subject = (
            "Taps were being counted again"
            if episode.kind == "feed"
            else "Demand was back to normal"
        )
        return f"{subject} by {until}."

    def _names(self, flags: Sequence[Flag]) -> str:
        places = [Place.parse(flag.place) for flag in flags]
        names, kinds = [one.name(self.stops.names) for one in places], {one.kind for one in places}
        if len(places) > 1 and len(kinds) == 1 and "stop" not in kinds:
            first, *others = places
            names = [f"{plural(first.kind).capitalize()} {first.id}", *(one.id for one in others)]
        if len(names) > _NAMES_SHOWN + 1:
            names[_NAMES_SHOWN:] = [f"{len(names) - _NAMES_SHOWN} others"]
        return listed(names)

    def _when(self, instant: datetime) -> str:
        local = instant.astimezone(self.calendar.zone)
        day = _in_words(local.date())
        return day if self.daily else f"{local:%H:%M} on {day}"


def _in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _made_up_by(rise: Flag) -> Flag | None:
    """The earlier drop whose riders these probably are."""
    missing = rise.after.expected - rise.after.observed if rise.after else 0
    is_alike = _ALIKE < missing / max(rise.observed - rise.expected, 1) < 1 / _ALIKE
    return rise.after if is_alike else None


def _is_back(flag: Flag) -> bool:
    return flag.ending in ("recovered", "late")


def _comparison(observed: float, expected: float, measure: Measure = "entries") -> str:
    """
    >>> _comparison(480, 1200)
    '480 riders against 1,200 expected, 720 fewer'
    """
    noun = "exit" if measure == "exits" else "rider"
    if observed == 0:
        return f"none of the {expected:,.0f} {noun}s expected"
    gap = round(observed) - round(expected)
    return (
        f"{counted(round(observed), noun)} against {expected:,.0f} expected, "
        f"{abs(gap):,} {'fewer' if gap < 0 else 'more'}"
    )


def _level(flags: Sequence[Flag]) -> float:
    going_on = [flag for flag in flags if not flag.ending] or flags
    expected = sum(flag.expected for flag in going_on)
    return round(sum(flag.level * flag.expected for flag in going_on) / max(expected, 1), 3)


def _modes(episode: Episode) -> tuple[str, ...]:
    groups = (flag.group for flag in episode.counted if flag.subject in ("level", "silence"))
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
    """One flag for each place and direction, the most affected first. Entries stand for exits."""
    merged: dict[tuple[str, str], Flag] = {}
    for flag in sorted(flags, key=lambda flag: flag.aspect == "exits"):
        first = merged.setdefault(key := (flag.place, flag.direction), flag)
        if first is not flag and first.aspect == flag.aspect:
            merged[key] = _together(first, flag)
    return sorted(
        merged.values(),
        key=lambda flag: (flag.aspect == "exits", -abs(flag.observed - flag.expected), flag.place),
    )


def _merged_feed(flags: Iterable[Flag]) -> list[Flag]:
    """One flag for the rejects, and one for all the groups that are silent."""
    merged: dict[str, Flag] = {}
    for flag in flags:
        first = merged.get(flag.subject)
        groups = f"{first.group}+{flag.group}" if first else flag.group
        merged[flag.subject] = replace(_together(first, flag), group=groups) if first else flag
    return [merged[subject] for subject in sorted(merged)]
