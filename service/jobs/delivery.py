"""Keeps the outbox moving, without ever waiting for a target."""

import logging
from collections import Counter
from datetime import datetime, timedelta

from tapshift.service.delivery.courier import Courier
from tapshift.service.delivery.targets import targets_of
from tapshift.service.incidents.announcing import HOLD
from tapshift.service.workspace import Workspace
from tapshift.store import outbox

log = logging.getLogger(__name__)

GIVE_UP_AFTER = timedelta(days=7)
KEEP_RECORDS_FOR = timedelta(days=90)
_TIDY_EVERY = timedelta(hours=1)
_CLOSING_SECONDS = 2


class DeliveryJob:
    name = "delivery"
    every_seconds = 1.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._couriers = [
            Courier(workspace, name, target)
            for name, target in targets_of(workspace.settings).items()
        ]
        self._started = self._next_tidying = workspace.clock.now()

    def run(self) -> bool:
        now = self._workspace.clock.now()
        if now >= self._next_tidying:
            self._next_tidying = now + _TIDY_EVERY  # First, so that a failure stops no sending.
            self._tidy(now)
        if not self._couriers:
            return False
        due = self._targets_due(now)
        started = [
            courier.set_off()
            for courier in self._couriers
            if due.get(courier.name, courier.owes_reminder)
        ]
        for courier in self._couriers:
            courier.check()
        return any(started)

    def wait(self, seconds: float | None = None) -> None:
        """Let the sending that `run` started come to an end."""
        for courier in self._couriers:
            courier.wait(seconds and seconds / len(self._couriers))

    def close(self) -> None:
        """Give messages in flight a moment. Any that miss it are sent again after a restart."""
        for courier in self._couriers:
            courier.stop()
        self.wait(_CLOSING_SECONDS)

    def _targets_due(self, now: datetime) -> dict[str, bool]:
        with self._workspace.database.read() as reader:
            due, any_held = outbox.targets_due(reader, now), outbox.any_held(reader, now)
        # What was held when the service stopped waits again: the jobs may find that it is over.
        if any_held and now >= self._started + HOLD:
            with self._workspace.database.write() as transaction:
                outbox.release_held(transaction, now)
                return outbox.targets_due(transaction, now)
        return due

    def _tidy(self, now: datetime) -> None:
        with self._workspace.database.write() as transaction:
            dropped = outbox.drop_expired(transaction, now - GIVE_UP_AFTER, now)
            outbox.forget(transaction, now - KEEP_RECORDS_FOR)
        for target, messages in Counter(dropped).items():
            log.error("dropped %d messages that waited too long for %s", messages, target)
