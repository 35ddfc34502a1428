"""Finding a table's header under whatever stands above it."""

from collections.abc import Collection, Sequence

from tapshift.stream.ingest.mapping import looks_like_data, plain_name

ROWS_SEARCHED = 50


def header_score(cells: Sequence[str | None], names: Collection[str]) -> tuple[int, int]:
    """The header is the first row with the most of the expected `names`, then the most words.

    >>> header_score(["Stop", "card", None], {"time", "stop"})
    (1, 2)
    """
    filled = [cell for cell in cells if cell and cell.strip() and not looks_like_data(cell)]
    return len({plain_name(cell or "") for cell in cells}.intersection(names)), len(filled)


def column_names(cells: Sequence[str | None]) -> list[str]:
    """A different name for each column.

    >>> column_names([None, " stop ", "stop"])
    ['column 1', 'stop', 'stop 3']
    """
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = (cell or "").strip()
        while not name or name in names:
            name = f"{name or 'column'} {number}"
        names[name] = None
    return list(names)
