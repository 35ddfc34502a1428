"""The modes that GTFS's route types stand for."""

# The extended ones go by their hundreds.
MODE_OF_ROUTE_TYPE = {
    0: "tram", 1: "metro", 2: "rail", 3: "bus", 4: "ferry", 5: "tram", 6: "cable car",
    7: "funicular", 11: "bus", 12: "monorail", 100: "rail", 200: "bus", 300: "rail", 400: "metro",
    500: "metro", 600: "metro", 700: "bus", 800: "bus", 900: "tram", 1000: "ferry", 1200: "ferry",
    1300: "cable car", 1400: "funicular",
}  # fmt: skip

_SYNONYMS = {"subway": "metro", "underground": "metro", "train": "rail", "trolleybus": "bus"}
_ON_RAILS = "metro", "tram", "monorail"  # Some agencies call these rail too.


def may_be_of_type(mode: str, route_type: int) -> bool:
    """A mode with a name of the agency's own may be of any type.

    >>> may_be_of_type("Subway", 401), may_be_of_type("metro", 3), may_be_of_type("troncal", 3)
    (True, False, True)
    """
    name = _SYNONYMS.get(mode.casefold(), mode.casefold())
    meant = MODE_OF_ROUTE_TYPE.get(route_type if route_type < 100 else route_type // 100 * 100)
    is_own = name not in MODE_OF_ROUTE_TYPE.values()
    return is_own or name == meant or (name == "rail" and meant in _ON_RAILS)
