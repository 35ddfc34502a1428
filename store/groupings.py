"""The ways in which the stored riders can be told apart."""

import polars as pl

from tapshift.errors import InputError, NotFoundError
from tapshift.places import BUILT_IN_KINDS
from tapshift.store.database import Reader
from tapshift.wording import listed

_MOST_LISTED = 30
_EVERY_PLACE = """(
    FROM places
    UNION SELECT 'stop', stop FROM stops
    UNION SELECT 'line', unnest(lines) FROM stops
    UNION SELECT 'zone', zone FROM stops
    UNION SELECT 'mode', mode FROM stops
    UNION SELECT attribute, value FROM stop_attributes
)"""


def read_groupings(reader: Reader) -> pl.DataFrame:
    """Rows of `kind` and `place`, for each place that is counted or described."""
    return reader.frame(
        f"""
        FROM {_EVERY_PLACE} WHERE place IS NOT NULL
        AND NOT (kind = 'stop' AND place IN (SELECT stop FROM stops WHERE station IS NOT NULL))
        ORDER BY ALL
        """
    )


def ids_with_commas(reader: Reader) -> set[str]:
    return {one for (one,) in reader.rows(f"SELECT place FROM {_EVERY_PLACE} WHERE ',' IN place")}


def require_attribute(reader: Reader, name: str) -> None:
    known = [
        one for (one,) in reader.rows("SELECT DISTINCT attribute FROM stop_attributes ORDER BY 1")
    ]
    if name not in known:
        raise InputError(
            f"there is no kind of place {name!r}: `--by` takes "
            f"{listed([*BUILT_IN_KINDS, *known], _MOST_LISTED)}, "
            "as well as any further column of a stops file"
        )


def require_categories(reader: Reader, names: tuple[str, ...]) -> None:
    rows = reader.rows("SELECT place FROM places WHERE kind = 'category' ORDER BY 1")
    known = [one for (one,) in rows]
    if strange := [name for name in names if name not in known]:
        choice = f"there are {listed(known, _MOST_LISTED)}" if known else "no rider has one"
        raise NotFoundError(f"there is no category {strange[0]!r}: {choice}")
