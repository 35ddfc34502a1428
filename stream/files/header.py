"""Finding a table's header under whatever stands above it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high

from tapshift.stream.ingest.mapping import plain_name

ROWS_SEARCHED = 50

Row = Sequence[str | None]

_MOMENT = re.compile(r"\d[-/.年]\d\d?[-/.月]\d|\d[- ][A-Za-z]{3}[- ]\d\d|\d{8}")
_NUMBER = re.compile(r"[\d\s.,+-]*")


@dataclass(frozen=True)
class Header:
    columns: list[str]
    rows_above_data: int
    known: frozenset[str]  # The expected names that it has.
    width: int  # The cells that a usual row under it fills.

    @property
    def score(self) -> tuple[int, ...]:
        return self.width > 1, len(self.known), self.width, len(self.columns)


def find_header(rows: Sequence[Row], names: Collection[str]) -> Header:
    """The first row with the most of the expected `names`, or else the wordiest above the data.

    A row of data is never taken, as messages quote the header. With none, columns are numbered.

    >>> find_header([["Taps"], [None, " gate", "gate"], ["7", "2025-06-02", "A"]], {"stop"}).columns
    ['column 1', 'gate', 'gate 3']
    >>> find_header([["2025-06-02 08:00", "A"]], {"stop"}).columns
    ['1', '2']
    """
    filled = {at: cells for at, row in enumerate(rows) if (cells := _filled(row))}
    known = {
        at: frozenset(map(plain_name, cells.values())).intersection(names)
        for at, cells in filled.items()
    }
    data = _data_rows(filled, known)
    width = median_high([len(filled[at]) for at in data or filled] or [0])
    first = min((at for at in data if len(filled[at]) >= width), default=len(rows))
    candidates = [
        at
        for at, cells in filled.items()
        if at not in data
        and (known[at] or at < first)
        and (len(known[at]) > 1 or len(cells) * 2 > width)
    ]
    if not candidates:
        numbers = range(1, max((len(rows[at]) for at in data), default=0) + 1)
        return Header(list(map(str, numbers)), min(data, default=0), frozenset(), width)
    at = max(candidates, key=lambda at: (len(known[at]), sum(map(_is_word, filled[at].values()))))
    return Header(_column_names(rows[at]), at + 1, known[at], width)


def has_no_names(columns: Sequence[str]) -> bool:
    return all(name == str(number) for number, name in enumerate(columns, 1))


def _filled(row: Row) -> dict[int, str]:
    return {column: cell for column, cell in enumerate(row) if cell and cell.strip()}


def _data_rows(filled: dict[int, dict[int, str]], known: dict[int, frozenset[str]]) -> list[int]:
    """Data has a date above another date. Dates in a header stand above counts."""
    moments = [
        {column for column, cell in cells.items() if _MOMENT.search(cell)}
        for cells in filled.values()
    ]
    return [
        at
        for at, own, below in zip(filled, moments, [*moments[1:], None], strict=False)
        if (own and not known[at] if below is None else own & below)
    ]


def _is_word(cell: str) -> bool:
    return bool(_MOMENT.search(cell)) or not _NUMBER.fullmatch(cell)


def _column_names(cells: Row) -> list[str]:
    """A different name for each column."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = (cell or "").strip()
        while not name or name in names:
            name = f"{name or 'column'} {number}"
        names[name] = None
    return list(names)
