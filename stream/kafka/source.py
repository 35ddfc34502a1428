"""The thread that keeps reading Kafka, whatever fails."""

import logging
import threading
from contextlib import ExitStack, closing

from tapshift.errors import TapshiftError
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.isolating import FAILURES
from tapshift.stream.kafka.consumer import BrokerError, Consumer, check_settings, connect
from tapshift.stream.kafka.session import Session
from tapshift.stream.schemas.wire import transcoder_for

log = logging.getLogger(__name__)
# The clients log every failed attempt. What matters of that is reported here, once.
logging.getLogger("kafka").setLevel(logging.CRITICAL)

_RETRY_SECONDS = 1
_STOP_SECONDS = 5  # Longer means a silent broker. Leaving early is safe, as after a crash.


class KafkaSource:
    """Has one remedy for every failure: connect anew, and read from the database's offsets."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._settings = intake, intake.settings
        check_settings(self._settings)
        self._transcoder = transcoder_for(self._settings)
        self._brokers = ",".join(self._settings.kafka)
        self._problem: str | None = f"not yet connected to Kafka at {self._brokers}"
        self._warned: set[str] = set()  # The compacted topics that the log has named.
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kafka", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Finish the batch in hand, and disconnect."""
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    @property
    def problem(self) -> str | None:
        """Why messages are not being counted, if they are not."""
        return self._problem if self._thread.is_alive() else "the Kafka consumer has stopped"

    def _run(self) -> None:
        while not self._stopping.is_set():
            # Failures are reported before closing, which can be slow while the brokers are down.
            with ExitStack() as opened:
                try:
                    self._read(opened.enter_context(closing(connect(self._settings))))
                except BrokerError as error:
                    self._report(f"cannot read Kafka at {self._brokers}: {error}")
                except TapshiftError as error:
                    self._report(f"cannot count Kafka's messages: {error}")
                except FAILURES as error:
                    self._report(f"the Kafka consumer failed with {type(error).__name__}", error)
            self._stopping.wait(_RETRY_SECONDS)

    def _read(self, consumer: Consumer) -> None:
        session = Session(consumer, self._intake, self._transcoder)
        session.begin()
        for topic in session.compacted - self._warned:
            log.warning(
                "the topic %s is compacted, which is unsafe for taps: Kafka may delete some before "
                "they are counted. Set its cleanup.policy to delete",
                topic,
            )
        self._warned = session.compacted
        missing = ", ".join(sorted(set(self._settings.topic) - session.topics))
        while not self._stopping.is_set() and session.step():
            # A new session's first steps may end before the message that is waiting has come.
            if not (self._transcoder and self._transcoder.is_waiting):
                self._report(f"Kafka has no topic named {missing}" if missing else None)

    def _report(self, problem: str | None, trace: BaseException | None = None) -> None:
        """Log changes only: an outage is a few lines, not one a second."""
        if problem != self._problem and not self._stopping.is_set():
            if problem:
                log.warning("%s; trying again", problem, exc_info=trace)
            else:
                log.info("reading %s from Kafka", ", ".join(self._settings.topic))
        self._problem = problem
