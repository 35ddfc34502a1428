"""Lists, counts and changes, as sentences put them."""

from collections.abc import Sequence

# A place that had at most this share of its riders is new: those were staff and test taps. Higher
# would call a station new that has come back from a lockdown.
NEW_SHARE = 0.01

_NAMED_IN_A_LIST = 5


def listed(items: Sequence[str], most: int = _NAMED_IN_A_LIST) -> str:
    """
    >>> listed(["A", "B", "C"]), listed(["A", "B", "C", "D"], most=2)
    ('A, B and C', 'A, B and 2 more')
    """
    *leading, last = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return f"{', '.join(leading)} and {last}" if leading else last


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "day"), counted(1200, "stop")
    ('1 day', '1,200 stops')
    """
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"


def riders_changed(before: float, after: float) -> str:
    """
    >>> riders_changed(8000, 400), riders_changed(0, 12)
    ('from 8,000 to 400 riders a day (-95%)', 'from 0 to 12 riders a day')
    """
    percent = f" ({after / before - 1:+z.0%})" if before > NEW_SHARE * after else ""
    return f"from {before:,.0f} to {after:,.0f} riders a day{percent}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the user's own capitals as they are.

    >>> capitalised("BRT entries"), capitalised("entries")
    ('BRT entries', 'Entries')
    """
    return text[:1].upper() + text[1:]
