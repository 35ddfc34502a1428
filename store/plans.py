"""Closures and special days that users have announced, so that they surprise nobody."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from tapshift.errors import NotFoundError
from tapshift.store.database import Reader, Transaction

PlanKind = Literal["closure", "event", "holiday"]


class Plan(BaseModel):
    """What is planned over [start, end) at `stops`, or with none across the network.

    A closure or an event excuses what happens there. A holiday excuses nothing: it enters the
    calendar, and so is judged against other holidays.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    kind: PlanKind
    start: AwareDatetime
    end: AwareDatetime
    stops: tuple[str, ...] = ()
    note: str = ""

    def bears_on(self, start: datetime, end: datetime) -> bool:
        """Whether this plan excuses anything at any time in [start, end)."""
        return self.kind != "holiday" and self.start < end and start < self.end


def read_plans(reader: Reader) -> list[Plan]:
    """Every plan, in the order they start."""
    plans = [
        Plan.model_validate_json(text) for (text,) in reader.rows("SELECT document FROM plans")
    ]
    return sorted(plans, key=lambda plan: (plan.start, plan.id))


def write_plan(transaction: Transaction, plan: Plan) -> None:
    transaction.run("INSERT OR REPLACE INTO plans VALUES (?, ?)", [plan.id, plan.model_dump_json()])


def delete_plan(transaction: Transaction, plan_id: str) -> Plan:
    text = transaction.value("DELETE FROM plans WHERE id = ? RETURNING document", [plan_id])
    if text is None:
        raise NotFoundError(f"there is no plan {plan_id!r}: `tapshift plans` lists them")
    return Plan.model_validate_json(text)
