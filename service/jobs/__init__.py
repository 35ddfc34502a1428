"""The work that the service repeats."""

from typing import Protocol, runtime_checkable


class Job(Protocol):
    """Made with a `Workspace`, then run again and again, never twice at once."""

    name: str
    every_seconds: float

    def run(self) -> bool:
        """Catch up with the clock and the data. Return False, quickly, if nothing has changed."""


@runtime_checkable
class Closable(Protocol):
    """A job that has something to finish when the service stops."""

    def close(self) -> None: ...
