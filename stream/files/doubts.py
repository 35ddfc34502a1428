"""Files whose header passes, and whose rows show that they would be misread."""

import polars as pl

from tapshift.errors import InputError
from tapshift.places import UNLOCATED
from tapshift.store.counts import PLACES
from tapshift.stream.files.counters import look_like_readings
from tapshift.stream.files.layout import Layout, time_columns
from tapshift.stream.files.refusals import Remedy, columns_as
from tapshift.stream.files.sample import rough_times
from tapshift.stream.files.vocabulary import (
    ENTRIES,
    EXITS,
    is_entry,
    is_exit,
    is_total,
    means_exits,
    names_riders,
    says,
)
from tapshift.stream.files.wide import CELL, clock_headings
from tapshift.stream.ingest.mapping import COUNT_FIELDS, shown, tides_table
from tapshift.stream.ingest.normaliser import MAX_RIDERS_A_TAP, NOT_RIDES

# So many taps on the quarter hour are no chance. Fewer will do if no stop has two at one time.
_ALIGNED_ROWS, _ALIGNED_DISTINCT_ROWS = 50, 4
_MOST_ACTIONS = 8


def refuse_doubtful(layout: Layout, file_name: str) -> None:
    if layout.sample.rows.is_empty():
        return
    _refuse_hours_as_days(layout)
    if not layout.holds_counts:
        _refuse_counts_as_taps(layout)
    elif layout.settings.cumulative is None:
        _refuse_readings_as_counts(layout)
    _refuse_exits_as_entries(layout, file_name)
    _refuse_totals_among_rows(layout)
    _refuse_merged_cells(layout)


def unread_exits(layout: Layout) -> list[str]:
    """The entries are right without them, so this is a remark and no refusal."""
    if not layout.holds_counts or layout.has("action", "exits"):
        return []
    return [
        f"The column {name} was not read: `--column exits={name}` reads it."
        for name in map(shown, filter(means_exits, layout.sample.counting(layout.unused)))
    ]


def _refuse_hours_as_days(layout: Layout) -> None:
    """Dates, beside times of day under a name that is not looked for."""
    columns, sample = time_columns(layout), layout.sample
    if len(columns) > 1 or "end" in layout.fields or layout.settings.mapped.get("time") == "":
        return
    clocks = [name for name in layout.unused if sample.holds_times_of_day(name)]
    if not clocks or not _sample_times(layout)["dated"].all():
        return
    keys = {
        name
        for field, name in layout.fields.items()
        if field not in COUNT_FIELDS and name in sample.rows
    }
    if layout.holds_counts and sample.rows[list(keys)].is_unique().all():
        return
    ((field, dates),) = columns.items()
    day = {"date" if field == "time" else field: dates}
    raise layout.unclear(
        f"the column {shown(clocks[0])} seems to hold the time of day",
        "name it with `--column time=NAME`, or give `--column time=` to add up each day",
        *(columns_as(**day, time=name) for name in (clocks[0], "")),
    )


def _refuse_counts_as_taps(layout: Layout) -> None:
    sample, mapped = layout.sample, layout.settings.mapped
    if "count" in mapped or mapped.get("riders") or mapped.get("id"):
        return
    counting = sample.counting(layout.unused)
    if layout.has("riders"):
        riders = layout.fields["riders"]
        counting = [riders] if (sample.numbers(riders) > MAX_RIDERS_A_TAP).any() else []
    if not counting or not _starts_intervals(layout, minutes=5):
        return
    named = list(filter(names_riders, counting))
    if named or _too_regular_for_taps(layout):
        how, *remedies = _ways_to_count(layout, counting, named)
        raise layout.unclear(
            "its rows look like counts for intervals, and no column is named as the count",
            f"{how}, or `--column count=` if each row is one tap",
            *remedies,
        )


def _sample_times(layout: Layout) -> pl.DataFrame:
    rows = layout.sample.rows
    return rough_times({field: rows[name] for field, name in time_columns(layout).items()})


def _starts_intervals(layout: Layout, minutes: int) -> bool:
    """Taps show in the first rows, as a rule; only counts are read to the end."""

    def aligned(times: pl.DataFrame) -> bool:
        return (times["time"].dt.epoch("s") % (minutes * 60) == 0).all()

    first, columns = _sample_times(layout), time_columns(layout)
    if not first["time"].count() or not aligned(first):
        return False
    return all(
        aligned(rough_times({field: part.batch.records[name] for field, name in columns.items()}))
        for part in layout.table.parts(list(set(columns.values())))
    )


def _too_regular_for_taps(layout: Layout) -> bool:
    times, rows = _sample_times(layout), layout.sample.rows
    if times["dated"].all():
        return True
    keys = rows.select(name for name in set(layout.fields.values()) if name in rows)
    fewest = _ALIGNED_DISTINCT_ROWS if keys.is_unique().all() else _ALIGNED_ROWS
    return not layout.has("id") and rows.height >= fewest and _starts_intervals(layout, minutes=15)


def _ways_to_count(
    layout: Layout, counting: list[str], named: list[str]
) -> tuple[str, *tuple[Remedy, ...]]:
    if len(clock_headings(counting)) > 1:
        return "give `--wide time` if its columns are hours", {"wide": "time"}
    measures = {
        measure: found[0]
        for measure, words in (("entries", ENTRIES), ("exits", EXITS))
        if len(found := [name for name in counting if says(name, words)]) == 1
    }
    if measures:
        flags = " ".join(f"--column {field}={shown(name)}" for field, name in measures.items())
        return f"give `{flags}`", columns_as(**measures)
    name = (named or counting)[0]
    how, one = f"give `--column count={shown(name)}`", columns_as(count=name)
    if len(counting) == 1:
        return how, one
    how += ", `--wide category` if its columns are fare types"
    wide: Remedy = {"wide": "category"}
    return (how, one, wide) if len(named) == 1 and not is_total(name) else (how, wide, one)


def _refuse_readings_as_counts(layout: Layout) -> None:
    sample, fields = layout.sample, layout.fields
    places = [fields[kind] for kind in (*PLACES, "action", "counter") if layout.has(kind)]
    devices = [name for name in layout.unused if not sample.counting([name])]
    for name in (fields[measure] for measure in COUNT_FIELDS if layout.has(measure)):
        readings = _sample_times(layout).with_columns(reading=sample.numbers(name))
        for keys in (places, places + devices):
            counter = sample.rows[list(set(keys))].hash_rows() if keys else 0
            if look_like_readings(readings.with_columns(counter=counter)):
                raise layout.unclear(
                    "its numbers only rise, like a counter's readings",
                    "give `--cumulative` if they are, or `--no-cumulative` if they are riders",
                    {"cumulative": True},
                )


def _refuse_exits_as_entries(layout: Layout, file_name: str) -> None:
    settings = layout.settings
    if layout.has("action", "entries", "exits") or "action" in settings.mapped:
        return
    if (
        "count" in layout.fields
        and means_exits(file_name)
        and not any(settings.entry + settings.exit)
    ):
        name = "count" if layout.fields["count"] == CELL else layout.fields["count"]
        undone = {"count": ""} if "count" in settings.mapped else {}
        raise layout.unclear(
            "its name says exits, and its header does not",
            f"give `--column exits={shown(name)}`, or `--column entries={shown(name)}`",
            *(columns_as(**undone, **{measure: name}) for measure in ("exits", "entries")),
        )
    for name in layout.unused:
        values = layout.sample.rows[name].drop_nulls().unique()
        if len(values) > _MOST_ACTIONS or not any(map(is_exit, values)):
            continue
        if any(map(is_entry, values)):
            parts = (
                part.batch.records[name].cast(str).unique() for part in layout.table.parts([name])
            )
            actions = sorted({shown(value) for part in parts for value in part.drop_nulls()})
            leave = tuple(filter(is_exit, actions))
            entry = tuple(
                one for one in actions if one not in leave and one.lower() not in NOT_RIDES
            )
            raise layout.unclear(
                f"the column {shown(name)} tells entries from exits",
                "name it with `--column action=NAME`, or give `--column action=` to count all as "
                "entries",
                {**columns_as(action=name), "entry": entry, "exit": leave},
            )


def _refuse_totals_among_rows(layout: Layout) -> None:
    """Once their column is read as the category, such rows are known to be sums and left out."""
    if not layout.holds_counts or layout.has("category") or "category" in layout.settings.mapped:
        return
    for name in layout.unused:
        words = layout.sample.rows[name].drop_nulls().unique()
        if len(words) > 1 and any(map(is_total, words.filter(~words.str.contains(r"\d")))):
            raise layout.unclear(
                f"the column {shown(name)} marks some rows as totals, so riders could count twice",
                "name it with `--column category=NAME`, or give `--column category=` to add up all",
                columns_as(category=name),
            )


def _refuse_merged_cells(layout: Layout) -> None:
    """A spreadsheet's report names each stop on the first of its rows, and no other."""
    if not layout.holds_counts or not layout.has("stop") or tides_table(layout.table.columns):
        return
    stops = layout.sample.rows[layout.fields["stop"]]
    rows = _sample_times(layout).with_columns(stop=stops).drop_nulls("time")
    named, blank = rows.drop_nulls("stop"), rows.filter(pl.col("stop").is_null())
    if (
        blank.height >= named.height > 1
        and rows["stop"][0]
        and named["stop"].is_unique().all()
        and blank["time"].is_duplicated().any()
    ):
        raise InputError(
            f"each stop is named once and then blank, as merged cells are ({layout.header}): "
            f"fill its name down, or write `{UNLOCATED}` for riders without a stop"
        )
