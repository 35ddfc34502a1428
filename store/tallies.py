"""What became of each source's records, and when they came."""

from collections import defaultdict
from datetime import datetime

from tapshift.store.database import Reader, Transaction
from tapshift.tally import IGNORED, REPEATED, Tally

SUMS = ("received", "counted", "repeated", "ignored", "rejected", "unlocated")

_COUNTED = "counted"


def sums_of(tally: Tally) -> dict[str, int]:
    return {name: getattr(tally, name) for name in SUMS}


def tally_rows(source: str, tally: Tally, arrived: datetime) -> list[tuple[object, ...]]:
    """In the order of the table's columns."""
    others = {REPEATED: tally.repeated, IGNORED: tally.ignored, **tally.reasons}
    rows = [(_COUNTED, tally.counted, tally.unlocated, tally.newest)]
    rows += [(outcome, records, 0, None) for outcome, records in others.items()]
    return [(source, arrived, *row) for row in rows if row[1]]


def add_tally(transaction: Transaction, source: str, tally: Tally, arrived: datetime) -> None:
    if values := tally_rows(source, tally, arrived):
        transaction.run(
            "INSERT INTO tallies VALUES " + ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(values)),
            [value for row in values for value in row],
        )


def read_tallies(reader: Reader, since: datetime | None = None) -> dict[str, Tally]:
    """Each source's sums, for all time or for what has arrived since some time."""
    sums = reader.frame(
        """
        SELECT source, outcome, sum(records)::BIGINT AS total, sum(unlocated)::BIGINT, max(newest)
        FROM tallies WHERE coalesce(arrived >= ?::TIMESTAMPTZ, true)
        GROUP BY source, outcome ORDER BY source
        """,
        [since],
    )
    tallies: dict[str, Tally] = defaultdict(Tally)
    for source, outcome, records, unlocated, newest in sums.iter_rows():
        if outcome == _COUNTED:
            tallies[source] += Tally(counted=records, unlocated=unlocated, newest=newest)
        elif outcome in (REPEATED, IGNORED):
            tallies[source] += Tally(**{outcome: records})
        else:
            tallies[source] += Tally(reasons={outcome: records})
    return dict(tallies)


def last_arrivals(reader: Reader) -> dict[str, datetime]:
    return dict(reader.frame("SELECT source, max(arrived) FROM tallies GROUP BY source").rows())
