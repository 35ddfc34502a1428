"""A method for each operation of the catalogue. `make reference` writes their types beside this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from tapshift.service.catalogue import OPERATIONS, Operation


class Commands(ABC):
    @abstractmethod
    def _run(self, operation: Operation, values: Mapping[str, Any]) -> pl.DataFrame: ...


def _method(operation: Operation) -> Callable[..., pl.DataFrame]:
    def method(self: Commands, *arguments: Any, **options: Any) -> pl.DataFrame:
        if len(arguments) > len(operation.arguments):
            raise TypeError(f"{method.__name__}() takes its options by keyword")
        return self._run(
            operation, dict(zip(operation.arguments, arguments, strict=False), **options)
        )

    method.__name__, method.__doc__ = operation.name.replace(" ", "_"), operation.summary
    return method


for _each in map(_method, OPERATIONS):
    setattr(Commands, _each.__name__, _each)
