"""Finds out that the database can be written again, also while no taps come to show it."""

from contextlib import suppress

from tapshift.errors import StoreError
from tapshift.service.workspace import Workspace
from tapshift.store.facts import write_fact


class RecoveryJob:
    name = "recovery"
    every_seconds = 0.5

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def run(self) -> bool:
        database = self._workspace.database
        if database.problem is None:
            return False
        # An empty transaction would succeed without touching the disk.
        with suppress(StoreError), database.write() as transaction:
            write_fact(transaction, "recovered_at", self._workspace.clock.now().isoformat())
        return True
