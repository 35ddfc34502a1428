"""The forms that a report takes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tapshift.service.delivery.bulletin import Attachment, Bulletin
from tapshift.service.rendering import to_json
from tapshift.service.reporting.page import as_html
from tapshift.service.reporting.ridership import Ridership
from tapshift.service.reporting.summary import summary
from tapshift.service.reporting.workbook import as_workbook


@dataclass(frozen=True)
class FileForm:
    media_type: str
    write: Callable[[Ridership], bytes]


FILE_FORMS = {
    "html": FileForm("text/html", as_html),
    "xlsx": FileForm(
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", as_workbook
    ),
}


def file_name(report: Ridership, suffix: str) -> str:
    return f"ridership-{report.period.first}-to-{report.period.last}.{suffix}"


def key_figures(report: Ridership) -> dict[str, Any]:
    """What is small enough for a message."""
    network = {
        name: value for name, value in report.network.items() if name not in ("kind", "id", "name")
    }
    return {
        "title": report.title,
        "from": report.period.first,
        "to": report.period.last,
        "summary": " ".join(summary(report)),
        **network,
        "riders_lost": report.riders_lost,
        "peak": report.peak,
        "average_days": report.average_days,
        "completeness": report.completeness,
    }


def as_document(report: Ridership) -> dict[str, Any]:
    tables = ("places", "days", "hours", "movers", "incidents")
    return key_figures(report) | {name: getattr(report, name) for name in tables}


def as_bulletin(report: Ridership, public_url: str | None) -> Bulletin:
    figures, period = key_figures(report), report.period
    files = [
        Attachment(file_name(report, suffix), form.media_type, form.write(report))
        for suffix, form in FILE_FORMS.items()
    ]
    digest = hashlib.sha256(to_json(figures, report.timezone)).hexdigest()[:32]
    link = public_url and f"{public_url.rstrip('/')}/#/report?period={period}"
    return Bulletin(
        f"msg_{digest}", report.title, summary(report), figures, files, report.timezone, link
    )
