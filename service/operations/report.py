"""The ridership report of a week, a month or any span."""

from datetime import date
from pathlib import Path

from pydantic import Field

from tapshift.errors import InputError
from tapshift.periods import Period
from tapshift.service.report import Block, Report
from tapshift.service.reporting.forms import FILE_FORMS, as_document
from tapshift.service.reporting.gathering import gather
from tapshift.service.reporting.summary import summary
from tapshift.service.workspace import Workspace
from tapshift.service.writing import replacing
from tapshift.settings.section import Section


class ReportOptions(Section):
    first: date = Field(alias="from")
    """The first service day."""

    last: date = Field(alias="to")
    """The last service day."""

    out: Path | None = None
    """The file to write: .html or .xlsx. Without it, the report is only printed."""


def report(workspace: Workspace, options: ReportOptions) -> Report:
    target, suffix = options.out, options.out.suffix.lower()[1:] if options.out else ""
    if target and suffix not in FILE_FORMS:
        raise InputError(f"{target.name} must end in .html or .xlsx")
    if target and workspace.database.path and target.resolve() == workspace.database.path.resolve():
        raise InputError(f"{target} is the database itself")
    found = gather(workspace, Period(options.first, options.last))
    if target:
        with replacing(target) as partial:
            partial.write_bytes(FILE_FORMS[suffix].write(found))
    blocks = [Block(found.title, summary(found)), Block("", [f"Wrote {target}."] * bool(target))]
    return Report(found.places, as_document(found), blocks)
