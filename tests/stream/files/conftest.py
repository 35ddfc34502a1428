import pytest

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
