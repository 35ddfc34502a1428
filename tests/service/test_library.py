import re
import runpy
from datetime import date

import pytest

import tapshift as library
from tapshift.errors import TapshiftError
from tests.support.needs import ROOT
from tests.support.ridership import as_rows, sampled, true_means

COUNTS = sampled(true_means(9, stops=3))


@pytest.fixture
def city(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_rows(COUNTS).write_parquet("counts.parquet")
    city = library.open(db.name)
    city.load("counts.parquet", timezone="Europe/Lisbon", country="PT")
    return city


def test_the_types_are_those_of_the_commands():
    made = runpy.run_path(ROOT / "docs/make_stub.py")["stub"]()
    assert (ROOT / "service/library/commands.pyi").read_text() == made, "run `make reference`"


def test_the_manuals_example_runs(city):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)
    exec(example, names := {})
    assert names["days"]["entries"].sum() == COUNTS.values.sum()
    assert str(names["tomorrow"]["time"].dtype.time_zone) == "Europe/Lisbon"


def test_it_gives_the_same_while_the_service_runs(city, serve):
    asked = {"only": "s001", "first": date(2025, 1, 7), "every": "day"}
    alone = city.counts(**asked)
    serve()
    assert city.counts(**asked).equals(alone) and alone.height == 8
    with pytest.raises(TapshiftError, match="no incident"):
        city.alerts_show("nothing")
