"""A report as an Excel workbook, in which numbers are numbers and dates are dates."""

from io import BytesIO
from typing import Any

import polars as pl
import polars.selectors as cs
from xlsxwriter import Workbook

from tapshift.calendar import Calendar
from tapshift.service.reporting.ridership import Ridership
from tapshift.service.reporting.summary import data_quality, headline, highlights
from tapshift.wording import capitalised, plural

_CHANGE, _WHOLE, _DAY = "+0.0%;-0.0%;0.0%", "#,##0", "yyyy-mm-dd"
_WIDEST_PIXELS = 520
_LINE_LETTERS, _LINE_POINTS = 75, 15  # Excel does not fit a merged row to its text.
_HEADINGS = {
    "before": "Period before",
    "vs_expected": "Against expected",
    "vs_before": "Against the period before",
    "vs_last_year": "Against last year",
    "a_day": "Riders a day",
    "diverted": "Went elsewhere",
    "in_part": "Also outside the period",
    "resolved_at": "Closed at",
}


def as_workbook(report: Ridership) -> bytes:
    against = f"Riders a day, {report.name(report.moved_against)}"
    sheets = {
        "Days": report.days,
        "Average days": report.average_days,
        "Hours": report.hours,
        **{plural(one): report.of_kind(one) for one in ("mode", "line", "route", "stop")},
        "Moved most": report.movers.rename({"reference_a_day": against}),
        "Incidents": report.incidents.with_columns(
            Calendar(report.timezone).wall_time(pl.col(one)).alias(one)  # Excel has no zones.
            for one in ("since", "resolved_at")
        ),
    }
    file = BytesIO()
    # A name such as =1+1 or http://x stays text.
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(file, options) as book:
        book.set_properties({"title": report.title})
        _write_summary(book, report)
        for name, rows in sheets.items():
            if not rows.is_empty():
                _write_table(book, capitalised(name), rows)
    return file.getvalue()


def _write_summary(book: Workbook, report: Ridership) -> None:
    network, peak, data = report.network, report.peak, report.completeness
    figures: list[tuple[str, Any, str]] = [
        ("First day", report.period.first, _DAY),
        ("Last day", report.period.last, _DAY),
        ("Riders", network["riders"], _WHOLE),
        ("Expected", network["expected"], _WHOLE),
        ("Against expected", network["vs_expected"], _CHANGE),
        (f"Period before: {report.name('before')}", network["before"], _WHOLE),
        ("Against the period before, like for like", network["vs_before"], _CHANGE),
        (f"Last year: {report.name('last_year')}", network["last_year"], _WHOLE),
        ("Against last year, like for like", network["vs_last_year"], _CHANGE),
        *(
            (f"Average {day_type.capitalize()}", riders, _WHOLE)
            for day_type, riders in report.average_days.select("day_type", "riders").rows()
        ),
        ("Peak hour begins", peak and peak["hour"] / 24, "hh:mm"),
        ("Riders in the peak hour", peak and peak["riders"], _WHOLE),
        ("Disruptions", report.disruptions.height, _WHOLE),
        ("Riders lost to the network", report.riders_lost, _WHOLE),
        ("Days with whole data", data.whole_days, _WHOLE),
        ("Days with partial data", data.partial_days, _WHOLE),
        ("Days without data", data.missing_days, _WHOLE),
    ]
    sheet, prose = book.add_worksheet("Summary"), book.add_format({"text_wrap": True})
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 60)
    sheet.set_column(1, 1, 18)
    sheet.write_string(0, 0, report.title, book.add_format({"bold": True, "font_size": 15}))
    known = [figure for figure in figures if figure[1] is not None]
    for row, (label, value, spelling) in enumerate(known, 2):
        sheet.write_string(row, 0, label)
        sheet.write(row, 1, value, book.add_format({"num_format": spelling}))
    sentences = [*headline(report), *highlights(report), *data_quality(report)[1:]]
    for row, sentence in enumerate(sentences, len(known) + 3):
        sheet.merge_range(row, 0, row, 1, sentence, prose)
        sheet.set_row(row, _LINE_POINTS * (len(sentence) // _LINE_LETTERS + 1))


def _write_table(book: Workbook, name: str, rows: pl.DataFrame) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True, "bottom": 1})
    spellings = {cs.integer(): _WHOLE, cs.float(): _CHANGE, cs.date(): _DAY}
    spellings[cs.datetime()] = f"{_DAY} hh:mm"
    formats = {
        column: book.add_format({"num_format": spelling})
        for columns, spelling in spellings.items()
        for column in rows.select(columns).columns
    }
    # `write` would take {=1+1} for a formula, whatever the workbook's options say.
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    for number, column in enumerate(rows):
        heading = _HEADINGS.get(column.name, capitalised(column.name.replace("_", " ")))
        sheet.write_string(0, number, heading, bold)
        sheet.write_column(1, number, column.to_list(), formats.get(column.name))
    sheet.autofilter(0, 0, rows.height, rows.width - 1)
    sheet.freeze_panes(1, 0)
    sheet.autofit(_WIDEST_PIXELS)
    for number, column in enumerate(rows):
        if column.dtype.is_temporal() or column.name in ("riders", "expected", "last_year"):
            sheet.set_column(number, number, 17)  # `autofit` knows nothing of formats.
