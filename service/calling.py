"""Running an operation here, or through the service if that holds the database."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tapshift.errors import InputError, StoreBusyError, StoreReadOnlyError
from tapshift.execution import Progress
from tapshift.service.address import find_address
from tapshift.service.catalogue import Operation
from tapshift.service.dispatch import Answer, options_of, perform
from tapshift.service.forwarding import forward
from tapshift.service.rendering import Form
from tapshift.service.workers import workers
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.settings.section import validated
from tapshift.store.history import History
from tapshift.store.opening import open_database, patiently, require_database


def call(
    operation: Operation,
    settings: Settings,
    values: Mapping[str, Any],
    form: Form,
    progress: Progress,
) -> Answer:
    validated(options_of(operation), values)  # A mistyped option must not create a database.
    try:
        return patiently(lambda: _answer(operation, settings, values, form, progress))
    except StoreReadOnlyError:
        writing = replace(operation, access="write")
        return patiently(lambda: _answer(writing, settings, values, form, progress))


def database_of(settings: Settings) -> Path:
    if settings.db is None:
        raise InputError("name the database with --db, or set TAPSHIFT_DB")
    return settings.db


def _answer(
    operation: Operation,
    settings: Settings,
    values: Mapping[str, Any],
    form: Form,
    progress: Progress,
) -> Answer:
    path = database_of(settings)
    if not operation.creates_database:
        require_database(path)
    try:
        is_rehearsal = values.get("dry_run") and not path.exists()  # It must leave no file.
        database = open_database(
            None if is_rehearsal else path, read_only=operation.access == "read"
        )
    except StoreBusyError:
        if address := find_address(path):
            return forward(address, operation.name, values, form, progress)
        raise
    with database, workers(settings) as executor:
        history = History(database)
        workspace = Workspace(database, history, settings, executor=executor, progress=progress)
        return perform(workspace, operation, values, form)
