"""Trying the delivery targets, before an incident depends on them."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from tapshift.errors import InputError, TapshiftError
from tapshift.incidents import Incident
from tapshift.service.delivery.message import DeliveryError, Message, Target, compose
from tapshift.service.delivery.targets import targets_of
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section


class TrialOptions(Section):
    # There is no option for an address: a caller of the API must not choose where we connect.
    target: tuple[str, ...] = ()
    """Only these targets, by name, such as webhook or slack."""


def try_targets(workspace: Workspace, options: TrialOptions) -> Report:
    targets = _chosen(targets_of(workspace.settings), options.target)
    with ThreadPoolExecutor(len(targets)) as threads:
        causes = threads.map(partial(_failure, _test_message(workspace)), targets.values())
        failures = {name: cause for name, cause in zip(targets, causes, strict=True) if cause}
    if failures:
        failed = [f"{name} failed: {cause}" for name, cause in failures.items()]
        reached = [f"{name} was reached" for name in targets if name not in failures]
        raise TapshiftError("; ".join(failed + reached))
    return Report(pl.DataFrame({"target": list(targets), "result": "delivered"}))


def _chosen(targets: dict[str, Target], names: tuple[str, ...]) -> dict[str, Target]:
    if not targets:
        raise InputError(
            "there are no targets: set TAPSHIFT_WEBHOOK, TAPSHIFT_ALERTMANAGER or TAPSHIFT_NOTIFY, "
            "or name a settings file with --config"
        )
    if not set(names) <= set(targets):
        raise InputError(f"target: choose among {', '.join(targets)}")
    return {name: targets[name] for name in names or targets}


def _failure(message: Message, target: Target) -> str | None:
    try:
        target.send(message)
    except DeliveryError as error:
        return str(error)
    return None


def _test_message(workspace: Workspace) -> Message:
    now, nonce = workspace.clock.now(), uuid.uuid4().hex
    incident = Incident(
        id=f"test-{nonce[:8]}",
        kind="drop",
        severity="minor",
        since=now,
        opened_at=now,
        updated_at=now,
        summary="This is a test from Tapshift. Nothing is wrong.",
        observed=0,
        expected=0,
        riders_affected=0,
    )
    return compose(workspace, f"msg_{nonce}", "test", incident)
