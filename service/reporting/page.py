"""A report as one HTML file, which needs no script and fetches nothing."""

from datetime import datetime
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tapshift.batch.reporting.spans import name_of
from tapshift.service.reporting import charts, summary
from tapshift.service.reporting.ridership import Ridership
from tapshift.wording import counted, plural

_ROWS = {"places": 15, "movers": 5, "incidents": 8}  # The workbook has them all.


def as_html(report: Ridership) -> bytes:
    rose, zone = pl.col("a_day") > pl.col("reference_a_day"), ZoneInfo(report.timezone)
    references = [
        one
        for one in ("expected", "before", "last_year")
        if report.network[f"vs_{one}"] is not None
        and not (one == "last_year" and report.last_year == report.before)
    ]

    def clock(moment: datetime) -> str:
        return "" if report.hours.is_empty() else f"{moment.astimezone(zone):%H:%M}"

    template = _templates().get_template("report.html")
    return template.render(
        report=report,
        references=references,
        headline=summary.headline(report),
        highlights=summary.highlights(report),
        data_quality=summary.data_quality(report),
        daily=charts.by_day(report.days),
        hourly=charts.by_hour(report.hours) if report.peak else None,
        movers={"Rose": report.movers.filter(rose), "Fell": report.movers.filter(~rose)},
        clock=clock,
        most=_ROWS,
    ).encode()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": lambda value: f"{value:,}".replace("-", "\N{MINUS SIGN}"),
        "percent": summary.percent,
        "counted": counted,
        "plural": plural,
        "named": name_of,
    }
    return templates
