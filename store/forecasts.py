"""Served forecasts and their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta

import polars as pl
from pydantic import AwareDatetime, BaseModel

from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import read_fact, write_fact

_SCORES_KEPT = timedelta(days=400)
# A day's older forecasts are kept this long after it, so that late taps rescore them too.
_SUPERSEDED_KEPT = timedelta(days=2)


class Issue(BaseModel):
    """The newest forecast: its first day, when it was made, and a digest of what from."""

    origin: date
    minutes: int
    made_at: AwareDatetime
    inputs: str


@dataclass(frozen=True)
class Accuracy:
    """Over the latest `days` scored: absolute error over riders, and the share inside the band."""

    days_ahead: int
    error: float | None
    coverage: float | None
    days: int


def read_issue(reader: Reader) -> Issue | None:
    stored = read_fact(reader, "forecast_issue")
    return Issue.model_validate(stored) if stored else None


def write_forecast(transaction: Transaction, issue: Issue, rows: pl.DataFrame, keep: int) -> None:
    """Store rows of the `forecasts` table, and drop the days more than `keep` before them."""
    previous = read_issue(transaction)
    if previous and previous.minutes != issue.minutes:
        transaction.run("DELETE FROM forecasts")
    transaction.run(
        """
        DELETE FROM forecasts AS old
        WHERE origin >= $origin OR day < $oldest OR (
            day < $settled AND origin < (SELECT max(origin) FROM forecasts WHERE day = old.day)
        )
        """,
        {
            "origin": issue.origin,
            "oldest": issue.origin - timedelta(days=keep),
            "settled": issue.origin - _SUPERSEDED_KEPT,
        },
    )
    transaction.run("DELETE FROM forecast_scores WHERE day < ?", [issue.origin - _SCORES_KEPT])
    transaction.insert("forecasts", rows.with_columns(origin=issue.origin))
    write_fact(transaction, "forecast_issue", issue.model_dump(mode="json"))


def drop_forecasts(transaction: Transaction) -> None:
    transaction.run("DELETE FROM forecasts; DELETE FROM facts WHERE name = 'forecast_issue'")


def drop_scores(transaction: Transaction, days: Sequence[date]) -> None:
    transaction.run("DELETE FROM forecast_scores WHERE day IN (SELECT unnest(?))", [list(days)])


def read_newest(reader: Reader, stop: str | None, first: date) -> pl.DataFrame:
    """The newest forecast of each day from `first`, for a stop or with None for the network."""
    return reader.frame(
        """
        FROM forecasts WHERE stop IS NOT DISTINCT FROM ? AND day >= ?
        QUALIFY origin = max(origin) OVER (PARTITION BY day) ORDER BY day
        """,
        [stop, first],
    )


def read_stops_forecast(reader: Reader, origin: date, day: date) -> pl.DataFrame:
    return reader.frame(
        "FROM forecasts WHERE origin = ? AND day = ? AND stop IS NOT NULL", [origin, day]
    )


def read_unscored(reader: Reader, days: pl.DataFrame) -> list[tuple[date, int, list[date]]]:
    """Of rows of `day` and `revision`, each one with the origins not yet scored against it."""
    return reader.rows(
        """
        SELECT day, revision, list(origin ORDER BY origin)
        FROM (SELECT origin, day FROM forecasts WHERE stop IS NULL) AS served
        JOIN whole_days USING (day)
        WHERE NOT EXISTS (
            FROM forecast_scores AS scores
            WHERE scores.day = served.day AND scores.revision = whole_days.revision
              AND scores.days_ahead = served.day - served.origin + 1
        )
        GROUP BY ALL ORDER BY day
        """,
        whole_days=days.select("day", "revision"),
    )


def write_score(
    transaction: Transaction, origin: date, day: date, revision: int, sums: Mapping[str, int]
) -> None:
    key = {"day": day, "days_ahead": (day - origin).days + 1}
    transaction.run(
        "DELETE FROM forecast_scores WHERE day = $day AND days_ahead = $days_ahead", key
    )
    transaction.insert("forecast_scores", pl.DataFrame([{**key, "revision": revision, **sums}]))


def read_scores(reader: Reader) -> pl.DataFrame:
    return reader.frame("SELECT * EXCLUDE (revision) FROM forecast_scores ORDER BY day, days_ahead")


def write_accuracy(transaction: Transaction, accuracy: list[Accuracy]) -> None:
    write_fact(transaction, "forecast_accuracy", [asdict(one) for one in accuracy])


def read_accuracy(reader: Reader) -> list[Accuracy]:
    """One for each number of days ahead that has been scored."""
    return [Accuracy(**one) for one in read_fact(reader, "forecast_accuracy") or []]
