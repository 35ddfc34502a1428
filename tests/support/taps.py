"""Handing taps to the intake, and reading back what was stored."""

import polars as pl

from tapshift.store.tallies import read_tallies
from tapshift.stream.ingest.batch import Batch


def batch(records, source="gates", **more):
    frame = pl.DataFrame(records, infer_schema_length=None)
    return Batch(source, frame, pl.int_range(len(records), eager=True), **more)


def take(workspace, records, source="gates", **more):
    intake = workspace.intake
    return intake.take(batch(records, source, **more))


def tallies(workspace, since=None):
    with workspace.database.read() as reader:
        return read_tallies(reader, since)


def stored(workspace, minutes=60, by="stop", measure="entries"):
    """`{(local time, place): riders}`, without the zeros."""
    zone = workspace.history.calendar().zone
    rows = workspace.history.counts(by, minutes).select("time", "place", measure).iter_rows()
    return {
        (time.astimezone(zone).isoformat(timespec="minutes"), place): riders
        for time, place, riders in rows
        if riders
    }


def total(workspace, measure="entries"):
    return workspace.history.counts("network", 1440)[measure].sum()
