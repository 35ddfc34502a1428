import pytest


@pytest.fixture
def history_searched(monkeypatch):
    """Spares a report its replay, where a test is about something else."""
    monkeypatch.setattr("tapshift.service.reporting.findings.unsearched_days", lambda _: [])
