import pytest

from tapshift.service.operations.loads import LoadsOptions, UnloadOptions, loads, remove


@pytest.fixture
def unload(workspace):
    return lambda name, **options: remove(workspace, UnloadOptions(load=name, **options))


@pytest.fixture
def ledger(workspace):
    """`{id: entries}` of the loads."""
    return lambda: dict(loads(workspace, LoadsOptions()).document.select("id", "entries").rows())
