"""The cluster job's latest results, each one JSON document."""

from typing import Literal

from tapshift.store.database import Reader, Transaction

ResultName = Literal["fit", "backtest"]


def read_result(reader: Reader, name: ResultName) -> str | None:
    document: str | None = reader.value(
        "SELECT document FROM cluster_results WHERE name = ?", [name]
    )
    return document


def write_result(transaction: Transaction, name: ResultName, document: str) -> None:
    transaction.run("DELETE FROM cluster_results WHERE name = ?", [name])
    transaction.run("INSERT INTO cluster_results VALUES (?, ?)", [name, document])


def drop_results(transaction: Transaction) -> None:
    transaction.run("DELETE FROM cluster_results")
