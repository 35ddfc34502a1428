"""One target's messages, sent strictly in order, on a thread that no other target shares.

A message is sent first and marked after. A crash between the two repeats it under the same id,
and never loses it.
"""

import logging
import threading
from concurrent.futures import Future
from dataclasses import replace
from datetime import timedelta

from tapshift.execution import INLINE
from tapshift.incidents import Change, Incident
from tapshift.service.delivery.message import (
    DeliveryError,
    ForgetfulTarget,
    Message,
    Target,
    compose,
)
from tapshift.service.workspace import Workspace
from tapshift.store import outbox

log = logging.getLogger(__name__)

REMIND_EVERY = timedelta(minutes=1)
REFUSALS_BEFORE_DROPPING = 10
_REMIND_OF_ENDS_FOR = timedelta(minutes=5)
_PAUSE_AFTER_FAULT = timedelta(seconds=30)
_FIRST_PAUSE_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 120


def pause_after(failures: int) -> timedelta:
    """The wait before the next attempt.

    >>> [pause_after(failures).seconds for failures in (1, 2, 3, 6, 5000)]
    [5, 10, 20, 120, 120]
    """
    return timedelta(seconds=min(_FIRST_PAUSE_SECONDS << (failures - 1), _LONGEST_PAUSE_SECONDS))


class Courier:
    def __init__(self, workspace: Workspace, name: str, target: Target) -> None:
        self.name = name
        self._workspace = workspace
        self._target = target
        self._next_reminder = workspace.clock.now()
        # These two keep a full disk, on which nothing can be marked, from causing a flood.
        self._last_delivered: int | None = None
        self._not_before = workspace.clock.now()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._rounds: list[Future[None]] = []

    @property
    def owes_reminder(self) -> bool:
        due = self._workspace.clock.now() >= self._next_reminder
        return due and isinstance(self._target, ForgetfulTarget)

    def set_off(self) -> bool:
        """Start sending what is due, unless that is under way."""
        if self._stopping.is_set() or (self._thread and self._thread.is_alive()):
            return False
        # A daemon, so that a target that hangs cannot keep the service from stopping.
        self._thread = threading.Thread(
            target=lambda: self._rounds.append(INLINE.submit(self._make_round)),
            name=f"delivery-{self.name}",
            daemon=True,
        )
        self._thread.start()
        return True

    def check(self) -> None:
        """Raise what went wrong on the thread, other than a failed attempt."""
        while self._rounds:
            self._rounds.pop().result()

    def wait(self, seconds: float | None = None) -> None:
        if self._thread:
            self._thread.join(seconds)

    def stop(self) -> None:
        self._stopping.set()

    def _make_round(self) -> None:
        while not self._stopping.is_set():
            with self._workspace.database.read() as reader:
                queued = outbox.first_pending(reader, self.name)
            if queued is None:
                self._remind()  # Only now, so that a reminder never overtakes a message.
                return
            if max(queued.due_at, self._not_before) > self._workspace.clock.now():
                return
            try:
                self._attempt(queued)
            except Exception:
                self._not_before = self._workspace.clock.now() + _PAUSE_AFTER_FAULT
                raise

    def _attempt(self, queued: outbox.Queued) -> None:
        workspace = self._workspace
        try:
            if queued.position != self._last_delivered:
                self._target.send(self._compose(queued.id, queued.change, queued.incident))
        except DeliveryError as error:
            self._note_failure(queued, error)
            return
        self._last_delivered = queued.position
        with workspace.database.write() as transaction:
            outbox.write_attempt(transaction, queued, "delivered", workspace.clock.now())
        log.info("told %s that %s was %s", self.name, queued.incident.id, queued.change)

    def _compose(self, message_id: str, change: Change, incident: Incident) -> Message:
        with self._workspace.database.read() as reader:
            told = outbox.last_severity(reader, self.name, incident.id)
        return replace(compose(self._workspace, message_id, change, incident), last_severity=told)

    def _note_failure(self, queued: outbox.Queued, error: DeliveryError) -> None:
        now, failures = self._workspace.clock.now(), queued.attempts + 1
        # A message that the target will never take must not hold up those behind it for days.
        refusals = queued.refusals + 1 if error.refused else 0
        with self._workspace.database.write() as transaction:
            if refusals >= REFUSALS_BEFORE_DROPPING:
                outbox.write_attempt(transaction, queued, "dropped", now, str(error))
                log.error("dropped %s, which %s keeps refusing: %s", queued.id, self.name, error)
            else:
                retry_at = now + max(pause_after(failures), error.retry_after)
                outbox.write_attempt(transaction, queued, "failed", retry_at, str(error), refusals)
                log.warning("cannot deliver to %s (attempt %d): %s", self.name, failures, error)

    def _remind(self) -> None:
        if not (self.owes_reminder and isinstance(self._target, ForgetfulTarget)):
            return
        now = self._workspace.clock.now()
        self._next_reminder = now + REMIND_EVERY
        with self._workspace.database.read() as reader:
            incidents = outbox.incidents_told(reader, self.name, now - _REMIND_OF_ENDS_FOR)
        if not incidents:
            return
        try:
            self._target.remind([self._compose(each.id, "updated", each) for each in incidents])
        except DeliveryError as error:
            log.warning("cannot remind %s of open incidents: %s", self.name, error)
            with self._workspace.database.write() as transaction:
                outbox.tally(transaction, self.name, "failed")
