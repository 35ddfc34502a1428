"""What became of the records that a source sent."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, cast

import polars as pl

# A record's outcome is one of these, null if it was counted, or else why it was rejected.
REPEATED = "repeated"
IGNORED = "ignored"
IS_COUNTED = pl.col("outcome").is_null()
IS_REJECTED = pl.col("outcome").is_not_null() & ~pl.col("outcome").is_in([REPEATED, IGNORED])


def counted_among(records: pl.DataFrame) -> pl.DataFrame:
    return records.filter(IS_COUNTED) if records["outcome"].count() else records


def decided(records: pl.DataFrame, rows: pl.Series | pl.Expr, outcome: str) -> pl.DataFrame:
    """Give an outcome to those of the rows that have none yet."""
    return records.with_columns(pl.col("outcome").fill_null(pl.when(rows).then(pl.lit(outcome))))


@dataclass(frozen=True)
class Tally:
    """Numbers of records: received = counted + repeated + ignored + rejected.

    >>> (Tally(counted=3, reasons={"no time": 1}) + Tally(repeated=2)).received
    6
    """

    counted: int = 0
    repeated: int = 0
    ignored: int = 0
    reasons: dict[str, int] = field(default_factory=dict)  # The rejected, by reason.
    unlocated: int = 0  # Those among the counted that have no stop.
    newest: datetime | None = None  # The latest time among the counted.

    @classmethod
    def of(cls, records: pl.DataFrame) -> Self:
        """The tally of normalised records."""
        outcomes, others = records["outcome"], {}
        if outcomes.count():
            others = dict(outcomes.drop_nulls().value_counts(sort=True).iter_rows())
        counted = counted_among(records[["time", "stop", "outcome"]])
        return cls(
            counted=counted.height,
            repeated=others.pop(REPEATED, 0),
            ignored=others.pop(IGNORED, 0),
            reasons=others,
            unlocated=counted["stop"].null_count(),
            newest=cast("datetime | None", counted["time"].max()),
        )

    @property
    def rejected(self) -> int:
        return sum(self.reasons.values())

    @property
    def received(self) -> int:
        return self.counted + self.repeated + self.ignored + self.rejected

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.counted + other.counted,
            self.repeated + other.repeated,
            self.ignored + other.ignored,
            dict((Counter(self.reasons) + Counter(other.reasons)).most_common()),
            self.unlocated + other.unlocated,
            max(filter(None, (self.newest, other.newest)), default=None),
        )
