import doctest
import importlib
import tomllib

import pytest

from tests.support.needs import ROOT

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
SOURCES = {
    ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts]): file
    for package, folder in SETUP["package-dir"].items()
    for file in sorted((ROOT / folder).rglob("*.py"))
}


def test_every_package_is_installed():
    assert {module.rpartition(".")[0] for module in SOURCES} == set(SETUP["packages"])


@pytest.mark.parametrize(
    "name", [name for name, file in SOURCES.items() if ">>>" in file.read_text()]
)
def test_the_examples_in_docstrings_run(name):
    results = doctest.testmod(importlib.import_module(name.removesuffix(".__init__")))
    assert results.attempted
    assert not results.failed
