"""What `--by` can split the stored riders by."""

import polars as pl

from tapshift.places import BUILT_IN_KINDS
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.groupings import read_groupings
from tapshift.wording import plural

_EXAMPLES = 4
_LISTED_IN_FULL = ("category", "mode", "line", "route")


class KindsOptions(Section):
    pass


def kinds(workspace: Workspace, options: KindsOptions) -> Report:
    with workspace.history.database.read() as reader:
        places = read_groupings(reader)
    order = {kind: rank for rank, kind in enumerate(BUILT_IN_KINDS)}
    rows = (
        places.group_by("kind")
        .agg(places=pl.len(), examples=pl.col("place").head(_EXAMPLES))
        .sort(pl.col("kind").replace_strict(order, default=len(order)), "kind")
    )
    document = {"kinds": rows} | {
        plural(kind): places.filter(kind=kind)["place"] for kind in _LISTED_IN_FULL
    }
    return Report(rows.with_columns(pl.col("examples").list.join(" | ")), document)
