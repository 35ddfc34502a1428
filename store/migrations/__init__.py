"""From each store format to the next. `schema/` is always the newest format.

A step spells out its own statements, since the code around it moves on and old files do not.
"""

from collections.abc import Callable, Sequence

from tapshift.store.database import Transaction
from tapshift.store.migrations import format2

Step = Callable[[Transaction], None]

# The steps of MIGRATIONS[n - 1] take a database from format n to n + 1, in one transaction.
MIGRATIONS: tuple[Sequence[Step], ...] = (format2.STEPS,)
