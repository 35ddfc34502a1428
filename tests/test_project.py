import doctest
import importlib
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support.needs import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SETUP = PYPROJECT["tool"]["setuptools"]
SOURCES = {
    ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts]): file
    for package, folder in SETUP["package-dir"].items()
    for file in sorted((ROOT / folder).rglob("*.py"))
}


def test_every_package_is_installed():
    assert {module.rpartition(".")[0] for module in SOURCES} == set(SETUP["packages"])


def test_no_lower_bound_admits_a_version_older_than_the_tests_run_with():
    pins = map(Requirement, reversed((ROOT / "constraints.txt").read_text().splitlines()))
    oldest_pin = {pin.name: Version(str(pin.specifier).removeprefix("==")) for pin in pins}
    project = PYPROJECT["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for needed in map(Requirement, group):
            bounds = [Version(each.version) for each in needed.specifier if each.operator == ">="]
            assert bounds == [oldest_pin[canonicalize_name(needed.name)]], needed


@pytest.mark.parametrize(
    "name", [name for name, file in SOURCES.items() if ">>>" in file.read_text()]
)
def test_the_examples_in_docstrings_run(name):
    results = doctest.testmod(importlib.import_module(name.removesuffix(".__init__")))
    assert results.attempted
    assert not results.failed
