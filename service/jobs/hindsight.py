"""Searches loaded history for incidents, once somebody has asked for them."""

import time
from collections.abc import Iterator

from tapshift.service.incidents.hindsight import search
from tapshift.service.workspace import Workspace

_SECONDS_A_RUN = 0.4  # Short, so that the service can stop between runs.


class HindsightJob:
    name = "hindsight"
    every_seconds = 0.5

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._steps: Iterator[object] | None = None

    def run(self) -> bool:
        searches = self._workspace.searches
        if not (waiting := list(searches)):
            return False
        steps, self._steps = self._steps or search(self._workspace, waiting[0]), None
        pause_at = time.monotonic() + _SECONDS_A_RUN
        try:
            if any(time.monotonic() > pause_at for _ in steps):
                self._steps = steps
        finally:
            if self._steps is None:  # After a failure too: the next request tries again.
                searches.pop(waiting[0]).set()
        return True
