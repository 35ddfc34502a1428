"""Keeping a record that breaks a reader from stopping its source, which would meet it for ever."""

import logging
from collections.abc import Callable

import polars as pl
from polars.exceptions import PanicException

from tapshift.errors import TapshiftError

log = logging.getLogger(__name__)

FAILURES = (Exception, PanicException)  # A panic in polars is no `Exception`.
UNREADABLE_RECORD = "could not be read"

# Enough to single out some twenty records in the largest batch. Past it their neighbours are
# rejected with them, since more tries would hold up the only writer.
_MOST_FAILURES = 300

Reading = Callable[[slice], pl.DataFrame]


def isolating(size: int, read: Reading, refuse: Reading) -> pl.DataFrame:
    """A row for each of `size` records. Where `read` fails, halve the records until the culprits
    stand alone, and have `refuse` give their rows."""
    parts, failures, waiting = [], list[str](), [slice(0, size)]
    while waiting:
        rows = waiting.pop()
        try:
            parts.append(read(rows))
        except (TapshiftError, MemoryError):  # No record's fault.
            raise
        except FAILURES as error:
            failures.append(type(error).__name__)  # Its message may quote the record.
            middle = (rows.start + rows.stop) // 2
            if middle == rows.start or len(failures) > _MOST_FAILURES:
                parts.append(refuse(rows))
            else:
                waiting += [slice(middle, rows.stop), slice(rows.start, middle)]
    if failures:
        log.error("some records could not be read (%s), and were rejected", failures[0])
    return pl.concat(parts, how="diagonal_relaxed")
