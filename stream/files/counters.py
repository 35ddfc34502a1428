"""From the readings of counters that only go up, such as turnstiles, to riders in intervals."""

from datetime import timedelta
from typing import cast

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.store.counts import MEASURES, PLACES
from tapshift.stream.files.intervals import INTERVALS
from tapshift.stream.files.refusals import UnclearError, columns_as
from tapshift.stream.ingest.normaliser import UNKNOWN
from tapshift.tally import IGNORED, IS_COUNTED

_COUNTER = (*PLACES, "counter")
_MINUTE = 60 * 10**6
_LONGEST_SPAN = timedelta(days=31)
# A rise is a changed counter if no station could take it, or if it dwarfs the counter's usual one.
_MOST_AN_HOUR, _SUSPECT_AN_HOUR, _SUSPECT_TIMES_USUAL = 100_000, 5_000, 1_000
# Counters that are zeroed every night fall less often than this; two in one series fall more.
_MOST_FALLS, _FEWEST_TO_JUDGE_FALLS = 1 / 3, 12
# Readings show by standing far above their steps, or by rising for longer than demand ever does.
_HIGH_READING, _STEPS_IN_A_HIGH_READING = 50_000, 1_000
_LONG_RISE, _READING_AFTER_A_LONG_RISE, _RISING = 30, 10_000, 0.97


def look_like_readings(rows: pl.DataFrame) -> bool:
    """`rows` have `counter`, `time` and `reading`."""
    reading = pl.col("reading")
    steps = (
        rows.filter(reading.is_not_nan(), pl.col("time").is_not_null())
        .sort("time")
        .select(reading, step=reading.diff().over("counter"))
        .drop_nulls()
    )
    rises = steps.filter(pl.col("step") > 0)
    if rises.height < max(steps.height / 2, 2):
        return False
    level, step = rises.median().row(0)
    falls = (steps["step"] < 0).sum()
    if level >= max(_HIGH_READING, step * _STEPS_IN_A_HIGH_READING):
        return falls <= steps.height * _MOST_FALLS
    steady = steps.height >= _LONG_RISE and falls <= steps.height * (1 - _RISING)
    return bool(steady and level >= max(_READING_AFTER_A_LONG_RISE, step * 10))


def as_counts(readings: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """Normalised counts from normalised readings, which also have a `counter`.

    The riders between two readings are spread evenly over the intervals between them. Across a
    counter's reset they are unknown.
    """
    sound = readings.filter(IS_COUNTED)
    # The next reading makes up for one that is missing.
    others = readings.filter(~IS_COUNTED).with_columns(**dict.fromkeys(UNKNOWN.values(), False))
    spans = pl.concat(_spans(sound, measure) for measure in MEASURES)
    if spans.is_empty():
        others = pl.concat([others, sound.with_columns(outcome=pl.lit(IGNORED))])
        return others.drop("counter")
    riders, is_unknown = pl.col("riders"), pl.col("riders").is_null()
    own = {measure: pl.col("measure") == measure for measure in MEASURES}
    counts = (
        _spread(spans, calendar)
        .group_by("time", "end", *PLACES)
        .agg(
            pl.col("offset").min(),
            *(
                pl.when((rows & ~is_unknown).any()).then(riders.filter(rows).sum()).alias(measure)
                for measure, rows in own.items()
            ),
            *((rows & is_unknown).any().alias(UNKNOWN[measure]) for measure, rows in own.items()),
        )
        .with_columns(
            dated=False,
            outcome=pl.when(pl.all_horizontal(pl.col(MEASURES).is_null())).then(pl.lit(IGNORED)),
        )
    )
    return pl.concat([others.drop("counter"), counts], how="diagonal_relaxed")


def _spans(readings: pl.DataFrame, measure: str) -> pl.DataFrame:
    """The `riders` from each reading, `since`, to the next."""
    reading, time = pl.col(measure), pl.col("time")
    rows = readings.drop_nulls(measure).unique([*_COUNTER, "time", measure]).sort("time", measure)
    before, after = reading.shift().over(_COUNTER), reading.shift(-1).over(_COUNTER)
    falls, twins = rows.select(
        falls=(reading < before).sum(), twins=(time == time.shift().over(_COUNTER)).sum()
    ).row(0)
    if max(falls, twins) > rows.height * _MOST_FALLS and (
        twins or rows.height >= _FEWEST_TO_JUDGE_FALLS
    ):
        raise UnclearError(
            "a stop seems to have several counters: name the columns that tell them apart with "
            "`--column counter=NAME`",
            columns_as(counter="NAME"),
        )
    is_blip = ((reading < before) | (reading > after)) & (before <= after)
    spans = (
        rows.filter(~is_blip.fill_null(False))
        .unique([*_COUNTER, "time"], keep="last", maintain_order=True)
        .with_columns(since=time.shift().over(_COUNTER), riders=reading - before)
        .filter(time - pl.col("since") <= _LONGEST_SPAN)
    )
    rate = pl.col("riders") / ((time - pl.col("since")).dt.total_seconds() / 3600).clip(1)
    usual = rate.filter(rate > 0).median().over(_COUNTER).fill_null(0)
    most = (usual * _SUSPECT_TIMES_USUAL).clip(_SUSPECT_AN_HOUR, _MOST_AN_HOUR)
    riders = pl.when(rate.is_between(0, most)).then("riders")
    return spans.select("since", "time", *PLACES, "offset", riders, measure=pl.lit(measure))


def _spread(spans: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """A row for each interval that each span touches."""
    usual = cast(float, (spans["time"] - spans["since"]).dt.total_minutes().median())
    minutes = int(usual) if usual in INTERVALS else HOUR_MINUTES
    if abs(usual - DAY_MINUTES) <= HOUR_MINUTES:
        minutes = DAY_MINUTES
    since, until, step = pl.col("since"), pl.col("time"), minutes * _MINUTE
    if minutes == DAY_MINUTES:  # Days differ in length, except on the wall clock.
        since, until = calendar.wall_time(since), calendar.wall_time(until)
        first = since.dt.truncate("1d")
    else:
        first = calendar.floor(since, minutes)
    cells = spans.with_columns(since.dt.epoch("us"), until=until.dt.epoch("us"))
    cells = cells.with_columns(start=spans.select(first.dt.epoch("us")).to_series())
    since, until, start = pl.col("since"), pl.col("until"), pl.col("start")
    cells = cells.with_columns(pl.int_ranges(start, until, step)).explode("start")

    def passed(moment: pl.Expr) -> pl.Expr:
        share = (moment.clip(since, until) - since) / (until - since)
        return (pl.col("riders") * share).round().cast(pl.Int64)

    def instant(micros: pl.Expr) -> pl.Expr:
        if minutes == DAY_MINUTES:
            return calendar.instants(micros.cast(pl.Datetime("us")))
        return micros.cast(spans["time"].dtype)

    return cells.with_columns(
        riders=passed(start + step) - passed(start), time=instant(start), end=instant(start + step)
    )
