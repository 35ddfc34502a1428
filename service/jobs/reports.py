"""Sends each week's or month's ridership report, once to each target."""

import logging
from datetime import timedelta

from tapshift.batch.reporting.spans import Cycle, latest
from tapshift.errors import TapshiftError
from tapshift.periods import Period
from tapshift.service.delivery.bulletin import Bulletin, BulletinTarget
from tapshift.service.delivery.message import DeliveryError
from tapshift.service.delivery.targets import targets_of
from tapshift.service.reporting.forms import as_bulletin
from tapshift.service.reporting.gathering import gather
from tapshift.service.workspace import Workspace
from tapshift.store import outbox
from tapshift.store.facts import read_fact, write_fact

log = logging.getLogger(__name__)

_LATE_TAPS = timedelta(hours=4)  # Longer would catch more buses' uploads, and miss the morning.
_SENT = "reports_sent"  # For each cycle and target, the last day of the newest report it took.


class ReportJob:
    """It does not use the outbox, where a large mail that bounces would hold up alerts."""

    name = "reports"
    every_seconds = 300.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        targets = targets_of(workspace.settings).items()
        self._targets = {name: one for name, one in targets if isinstance(one, BulletinTarget)}
        self._unsent: dict[Period, Bulletin] = {}  # So that every target gets the same figures.

    def run(self) -> bool:
        if not self._targets:
            raise TapshiftError("report_every is set, but no webhook or notify address is")
        with self._workspace.database.read() as reader:
            sent: dict[str, str] = read_fact(reader, _SENT) or {}
        due = [
            (f"{cycle} {name}", name, period)
            for cycle in dict.fromkeys(self._workspace.settings.report_every)
            if (period := self._newest(cycle))
            for name in self._targets
            if sent.get(f"{cycle} {name}", "") < str(period.last)
        ]
        self._unsent = {
            period: self._unsent.get(period) or self._bulletin(period)
            for period in {period for _, _, period in due}
        }
        failures: dict[str, str] = {}
        for key, name, period in due:
            if name in failures:  # A target remembers whom it has reached for one message only.
                continue
            try:
                self._targets[name].send_bulletin(self._unsent[period])
                sent[key] = str(period.last)
                log.info("sent %s the report of %s", name, period)
            except DeliveryError as error:
                failures[name] = f"cannot send {name} the report of {period}: {error}"
            with self._workspace.database.write() as transaction:
                write_fact(transaction, _SENT, sent)
                took = sent.get(key) == str(period.last)
                outbox.tally(transaction, name, "delivered" if took else "failed")
        if failures:
            raise TapshiftError("; ".join(failures.values()))
        return bool(due)

    def _newest(self, cycle: Cycle) -> Period | None:
        """One that is over, and that the counts have reached the end of."""
        workspace = self._workspace
        days = workspace.history.days(measure="entries").whole(workspace.clock.now() - _LATE_TAPS)
        if not days:
            return None
        period = latest(cycle, days.last)
        return period if any(day in period for day in days.frame["day"]) else None

    def _bulletin(self, period: Period) -> Bulletin:
        return as_bulletin(gather(self._workspace, period), self._workspace.settings.public_url)
