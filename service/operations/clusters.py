"""Stops grouped by the rhythm of their demand."""

import polars as pl

from tapshift.batch.salamanca.clustering import Cluster
from tapshift.batch.salamanca.panel import WEEK_DAYS, spans_for
from tapshift.batch.salamanca.survey import Survey
from tapshift.batch.salamanca.tree import Node
from tapshift.service.clustering import (
    SurveyOptions,
    kind_surveyed,
    named,
    riders_at,
    scope_in_words,
    scope_of,
    survey_for,
)
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.stops import Stops
from tapshift.wording import counted, listed

_NAMED_MEMBERS = 20
_BAR_WIDTH = 40


def clusters(workspace: Workspace, options: SurveyOptions) -> Report:
    surveyed, stops = survey_for(workspace, options), workspace.history.stops()
    clustering = surveyed.clustering
    rows = surveyed.maps.sort(
        "cluster", -pl.col("riders_a_day"), nulls_last=True, maintain_order=True
    ).select(
        "stop",
        named(stops).alias("name"),
        "cluster",
        "representative",
        pl.col("riders_a_day").round(1),
        "status",
        "reason",
    )
    elbow = pl.DataFrame({"wcss": clustering.sums_of_squares}).with_row_index("k", 1)
    left_out = rows.filter(pl.col("cluster").is_null()).select("stop", "name", "status", "reason")
    document = {
        **scope_of(surveyed),
        "k": len(clustering.clusters),
        "clusters": [
            _described(workspace, surveyed, cluster, stops) for cluster in clustering.clusters
        ],
        "set_aside": left_out,
        "elbow": elbow,
        "tree": [
            {**node.model_dump(), "name": node.stop and stops.name(node.stop)}
            for node in clustering.tree
        ],
        "stops": rows,
    }
    blocks = [
        _overview(surveyed, rows, stops),
        Block("Members, busiest first", [_members(each, stops) for each in clustering.clusters]),
        _elbow(elbow, len(clustering.clusters)),
        Block("Tree", table=pl.DataFrame(_branches(clustering.tree, clustering.tree[-1]))),
        *([] if left_out.is_empty() else [_left_out(left_out)]),
    ]
    return Report(rows, document, blocks, _notes(options, surveyed))


def _described(
    workspace: Workspace, surveyed: Survey, cluster: Cluster, stops: Stops
) -> dict[str, object]:
    days = sorted(surveyed.days)[-WEEK_DAYS * spans_for(surveyed.minutes).season :]
    return {
        "cluster": cluster.id,
        "size": len(cluster.members),
        "representative": cluster.representative,
        "name": stops.name(cluster.representative),
        "members": cluster.members,
        "series": riders_at(workspace, surveyed, cluster.representative, days),
    }


def _overview(surveyed: Survey, rows: pl.DataFrame, stops: Stops) -> Block:
    table = (
        rows.drop_nulls("cluster")
        .group_by("cluster", maintain_order=True)
        .agg(
            pl.len().alias("stops"),
            pl.sum("riders_a_day").round().cast(pl.Int64).alias("riders a day"),
            pl.first("representative"),
        )
        .with_columns(name=named(stops, "representative"))
    )
    sentence = (
        f"{counted(int(table['stops'].sum()), kind_surveyed(surveyed))} in "
        f"{counted(table.height, 'cluster')}, "
        f"on {scope_in_words(surveyed)}."
    )
    return Block(sentences=[sentence], table=table)


def _members(cluster: Cluster, stops: Stops) -> str:
    names = [stops.name(stop) for stop in cluster.members]
    return f"{cluster.id}: {listed(names, _NAMED_MEMBERS)}."


def _elbow(curve: pl.DataFrame, chosen: int) -> Block:
    top = curve["wcss"][0] or 1
    bars = [
        "#" * round(_BAR_WIDTH * wcss / top) + (" <- chosen" if count == chosen else "")
        for count, wcss in curve.iter_rows()
    ]
    table = curve.rename({"k": "clusters", "wcss": "sum of squares"})
    return Block("Elbow", table=table.with_columns(pl.Series("curve", bars)))


def _branches(tree: tuple[Node, ...], node: Node, depth: int = 0) -> list[dict[str, object]]:
    """The tree down to the clusters, a row a node, indented."""
    label = "split" if node.cluster is None else f"cluster {node.cluster}"
    rows = [{"branch": "  " * depth + label, "stops": node.size, "height": node.height}]
    for child in tree:
        if node.cluster is None and child.id in node.children:
            rows += _branches(tree, child, depth + 1)
    return rows


def _left_out(stops: pl.DataFrame) -> Block:
    groups = stops.group_by("reason", maintain_order=True).agg("name")
    sentences = [
        f"{counted(len(names), 'stop')}, {reason}: {listed(names)}."
        for reason, names in groups.iter_rows()
    ]
    return Block("Not clustered, and forecast directly", sentences)


def _notes(options: SurveyOptions, surveyed: Survey) -> list[str]:
    formed = len(surveyed.clustering.clusters)
    if options.stored or options.cluster_count in (None, formed):
        return []
    return [f"There are only enough distinct stops for {counted(formed, 'cluster')}."]
