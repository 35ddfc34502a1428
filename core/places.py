"""The words for where demand is counted, and which way it goes."""

from typing import Literal

PlaceKind = Literal["stop", "route", "line", "zone", "mode"]
Measure = Literal["entries", "exits", "both"]
Direction = Literal["up", "down"]

# Shown in place of the stop, or of the route, line, zone or mode, of taps that have none.
UNLOCATED = "unlocated"
UNASSIGNED = "unassigned"
