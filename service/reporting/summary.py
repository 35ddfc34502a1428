"""A report in a few sentences, for its first page and for the message that carries it."""

import polars as pl

from tapshift.batch.reporting.spans import name_of
from tapshift.periods import Period
from tapshift.service.reporting.ridership import Reference, Ridership
from tapshift.wording import counted, listed

_MOVERS_NAMED, _PLACES_NAMED = 2, 5
_TELLING_FAULTS = 0.005  # Of the riders. Fewer uncounted would not change how a figure is read.


def summary(report: Ridership) -> list[str]:
    return [*headline(report), *_average_day(report), *highlights(report)]


def headline(report: Ridership) -> list[str]:
    network, data = report.network, report.completeness
    carried = f"The network carried {counted(network['riders'], 'rider')}"
    if data.missing_days:
        carried += f" on the {counted(len(report.period) - data.missing_days, 'day')} with data"
    if (change := network["vs_expected"]) is not None:
        judged = data.days_with_expectation
        some = judged < data.whole_days + data.partial_days
        carried += (
            f". On the {counted(judged, 'day')} that could be judged, it had" if some else ","
        )
        carried += f" {_against(change)} expected"
    references: tuple[Reference, ...] = "before", "last_year"
    changes = [
        f"{_against(change)} {_during(getattr(report, one))}"
        for one in references
        if (change := network[f"vs_{one}"]) is not None
    ]
    changes = list(dict.fromkeys(changes))  # For a whole year the two are one.
    like = [f"Like for like, that is {' and '.join(changes)}."] if changes else []
    return [f"{carried}.", *like, *_caveat(report)]


def highlights(report: Ridership) -> list[str]:
    return [*_movers(report), _incidents(report), data_quality(report)[0]]


def data_quality(report: Ridership) -> list[str]:
    """The most important first."""
    data, unit, days = report.completeness, report.unit, counted(len(report.period), "day")
    gaps = {"only part of": data.partial_days, "none of": data.missing_days}
    lacking = [f"{extent} {counted(number, 'day')}" for extent, number in gaps.items() if number]
    sentences = [
        f"The data covers {listed([f'{data.whole_days:,} of {days} in full', *lacking])}."
        if lacking
        else f"The data covers {'all ' * (len(report.period) > 1)}{days} in full."
    ]
    if (faults := report.uncounted).height:
        sentences[0] += (
            f" About {-faults['riders'].sum():,} riders went uncounted in "
            f"{counted(faults.height, 'data fault')}."
        )
    for state, verb in ("partial", "Partly covered"), ("missing", "Without data"):
        if spans := _runs(report.days.filter(data=state)["day"]):
            sentences.append(f"{verb}: {listed(list(map(name_of, spans)))}.")
    if (late := report.incidents.filter("late_upload")).height:
        sentences.append(
            f"Taps at {listed(late['where'].unique(maintain_order=True).to_list(), _PLACES_NAMED)} "
            "were probably uploaded late. They count for the time that they came, and none as lost."
        )
    if data.silent_days:
        sentences.append(
            f"On {counted(data.silent_days, f'{unit}-day')}, riders were expected and none were "
            f"counted: the {unit} was closed, or sent nothing."
        )
    if data.unknown_days:
        sentences.append(
            f"Counts were given as unknown on {counted(data.unknown_days, f'{unit}-day')}."
        )
    if data.unlocated_riders:
        share = data.unlocated_riders / report.network["riders"]
        sentences.append(
            f"{counted(data.unlocated_riders, 'rider')} ({share:.1%}) had no stop. They count for "
            "the network, and for no stop or line."
        )
    return sentences


def percent(change: float, decimals: int = 1) -> str:
    """
    >>> percent(0.0312), percent(-0.0004), percent(-0.5, 0)
    ('+3.1%', '0.0%', '−50%')
    """  # noqa: RUF002
    size = f"{abs(change):,.{decimals}%}"
    sign = "" if not size.strip("0.%") else "+" if change > 0 else "\N{MINUS SIGN}"
    return sign + size


def _caveat(report: Ridership) -> list[str]:
    """Without it, a feed's fault would pass for a fall in demand."""
    share = -float(report.uncounted["riders"].sum()) / report.network["riders"]
    caveat = f"Data faults hid riders: the true total is about {share:.1%} higher."
    return [caveat] if share >= _TELLING_FAULTS else []


def _against(change: float) -> str:
    size = f"{abs(change):,.1%}"
    return (
        "about as many as" if size == "0.0%" else f"{size} {'more' if change > 0 else 'fewer'} than"
    )


def _during(period: Period) -> str:
    name = name_of(period)
    return f"{'from' if ' to ' in name else 'on' if len(period) == 1 else 'in'} {name}"


def _average_day(report: Ridership) -> list[str]:
    averages = report.average_days.filter(pl.col("day_type") != "holiday")
    days = [
        f"{riders:,} on a {day_type if day_type == 'weekday' else day_type.capitalize()}"
        for day_type, riders in averages.select("day_type", "riders").rows()
    ]
    busiest = f" The peak hour began at {peak['hour']:02}:00." if (peak := report.peak) else ""
    return [f"It averaged {listed(days)}.{busiest}"] if days else []


def _movers(report: Ridership) -> list[str]:
    rose = pl.col("a_day") > pl.col("reference_a_day")
    sides, at = [], "at" if report.unit == "stop" else "on"
    for verb, side in ("rose", rose), ("fell", ~rose):
        rows = report.movers.filter(side).head(_MOVERS_NAMED).select("name", "change").rows()
        sizes = ((name, "from next to none" if by is None else percent(by, 0)) for name, by in rows)
        if named := [f"{name} ({size})" for name, size in sizes]:
            sides.append(f"{verb} most {at} {listed(named)}")
    against = report.name(report.moved_against)
    return [f"Against {against}, ridership {', and '.join(sides)}."] if sides else []


def _incidents(report: Ridership) -> str:
    disruptions = report.disruptions
    if disruptions.is_empty():
        judged = report.completeness.days_with_expectation
        return "No disruption was found." if judged else "It is too early to find disruptions."
    diverted, largest = int(disruptions["diverted"].sum()), disruptions.row(0, named=True)
    minor = disruptions.filter(severity="minor").height
    some = f", {minor:,} of them minor," if 0 < minor < disruptions.height else ""
    text = (
        f"{counted(disruptions.height, 'unexpected fall')}{some} cost the network "
        f"{counted(report.riders_lost, 'rider')}"
    )
    text += f"; {diverted:,} more went elsewhere in the network." if diverted else "."
    day = largest["first_day"]
    where = largest["where"]
    where = f"across t{where[1:]}" if largest["kind"] == "network" else f"at {where}"
    which = "The largest" if disruptions.height > 1 else "It"
    return f"{text} {which} began on {day.day} {day:%B}, {where}."


def _runs(days: pl.Series) -> list[Period]:
    day = pl.col("day")
    runs = days.to_frame().group_by(run=day.cast(pl.Int32) - pl.int_range(pl.len()))
    ends = runs.agg(first=day.min(), last=day.max()).sort("first")
    return [Period(first, last) for first, last in ends.select("first", "last").rows()]
