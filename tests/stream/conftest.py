import shlex

import pytest

from tapshift.errors import InputError
from tapshift.service.cli.flags import given
from tapshift.service.cli.operations import command
from tapshift.service.operations.load import LoadOptions
from tapshift.service.operations.load import load as load_operation


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes under a new name."""

    def save(content, name=None):
        path = tmp_path / (name or f"file-{len(list(tmp_path.iterdir()))}.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(workspace, write):
    """Loads paths, or contents, into the workspace."""

    def run(*files, **options):
        paths = [write(file) if isinstance(file, str | bytes) else file for file in files]
        return load_operation(workspace, LoadOptions(files=paths, **options))

    return run


@pytest.fixture
def advised(workspace, load):
    """Expects a refusal, and loads the file with the first command that it prints."""

    def run(file, cause, **options):
        with pytest.raises(InputError, match=cause) as refusal:
            load(file, **options)
        words = shlex.split(str(refusal.value).partition("Run: ")[2].partition("Or: ")[0])
        assert words[:2] == ["tapshift", "load"]
        flags = given(command("load").make_context("load", words[2:]).params)
        del flags["db"], flags["form"]
        return load_operation(workspace, LoadOptions(**flags))

    return run
