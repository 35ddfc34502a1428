"""The stored plans."""

from collections.abc import Sequence

import polars as pl

from tapshift.errors import NotFoundError
from tapshift.plans import Plan
from tapshift.store.database import Reader, Transaction


def read_plans(reader: Reader) -> list[Plan]:
    """Every plan, in the order they start."""
    plans = [
        Plan.model_validate_json(text) for (text,) in reader.rows("SELECT document FROM plans")
    ]
    return sorted(plans, key=lambda plan: (plan.start, plan.id))


def write_plan(transaction: Transaction, plan: Plan) -> None:
    transaction.run("INSERT OR REPLACE INTO plans VALUES (?, ?)", [plan.id, plan.model_dump_json()])


def replace_plans(transaction: Transaction, gone: Sequence[str], plans: Sequence[Plan]) -> None:
    ids, documents = [plan.id for plan in plans], [plan.model_dump_json() for plan in plans]
    transaction.run("DELETE FROM plans WHERE id IN (SELECT unnest(?))", [[*gone, *ids]])
    rows = pl.DataFrame([ids, documents], {"id": pl.String, "document": pl.String}, orient="col")
    transaction.insert("plans", rows)


def delete_plan(transaction: Transaction, plan_id: str) -> Plan:
    text = transaction.value("DELETE FROM plans WHERE id = ? RETURNING document", [plan_id])
    if text is None:
        raise NotFoundError(f"there is no plan {plan_id!r}: `tapshift plans` lists them")
    return Plan.model_validate_json(text)
