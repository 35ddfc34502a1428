"""Lines and routes, which share stops with others."""

from datetime import date

import polars as pl
import pytest
from pytest import approx

from tapshift.errors import NotEnoughDataError, NotFoundError
from tapshift.service.operations.impact import ImpactOptions, impact
from tapshift.service.operations.load import LoadOptions, load
from tests.support.ridership import LISBON, as_rows, at, daily, sampled, true_means

ROWS = as_rows(daily(sampled(true_means(49, stops=12)))).with_columns(
    time=LISBON.service_days(pl.col("time")), number=pl.col("stop").str.slice(1).cast(int)
)
LATE, NUMBER = pl.col("time") >= at(42).date(), pl.col("number")


@pytest.fixture
def ask(workspace, tmp_path):
    def loaded(rows, stops=None):
        rows.drop("number").write_parquet(file := tmp_path / "counts.parquet")
        load(workspace, LoadOptions(files=(file,), stops=stops))
        return lambda current="2025-02-17..2025-02-23", **options: (
            impact(workspace, ImpactOptions(current=current, **options)).document
        )

    return loaded


def test_lines_that_share_a_stop_count_it_once(ask, tmp_path):
    lines = {"s000": "A", "s001": "A|B", "s002": "B"}
    pl.DataFrame({"stop_id": list(lines), "line": lines.values()}).write_csv(tmp_path / "stops.csv")
    effect_of = ask(ROWS.filter(~(LATE & (NUMBER < 3))), tmp_path / "stops.csv")
    lost = ROWS.filter(LATE, NUMBER < 3)["count"].sum()
    found = effect_of(by="line", only="A,B")
    assert found["effect"] == found["net"] == approx(-lost, rel=0.02)
    assert set(found["controls"]).isdisjoint(lines)
    with pytest.raises(NotFoundError, match="line 'C' has no counts"):
        effect_of(by="line", only="C")
    with pytest.raises(NotEnoughDataError, match="no whole day"):
        effect_of(str(date(2025, 3, 1)), by="line", only="A")


def test_a_routes_riders_go_to_the_route_that_calls_at_its_stop(ask):
    shut = ROWS.filter(LATE, NUMBER == 0)
    moved = shut.with_columns(pl.col("count") // 2, number=NUMBER + 1)
    rows = pl.concat([ROWS.filter(~(LATE & (NUMBER == 0))), moved]).group_by("time", "number")
    rows = rows.agg(pl.sum("count")).with_columns(route=NUMBER.cast(str), stop=NUMBER // 2)
    found = ask(rows)(by="route", only="0")
    ((route, _name, gain),) = found["elsewhere"].rows()
    assert (route, gain) == ("1", approx(moved["count"].sum(), rel=0.06))
    assert "coincidence" not in found["summary"]
