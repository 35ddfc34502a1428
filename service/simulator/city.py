"""The city's map: metro, tram and bus lines that cross a busy centre."""

from itertools import count, product

import numpy as np
import polars as pl

# fmt: off
_NAMES = (
    "Alder", "Amber", "Anchor", "Aspen", "Beacon", "Birch", "Castle", "Cedar", "Chapel", "Copper",
    "Crown", "Elm", "Falcon", "Ferry", "Foundry", "Granite", "Harbour", "Hazel", "Heron", "Linden",
    "Maple", "Meadow", "Mill", "Orchard", "Poplar", "Quarry", "River", "Rowan", "Summit", "Willow",
)
_PLACES = ("Square", "Park", "Cross", "Gate", "Bridge", "Hill", "Market", "Street", "Quay", "Green")
# fmt: on

# One round of lines: (mode, stops on the line, km between them, riders against a bus stop's).
_LINES = (
    ("metro", 13, 1.1, 14.0),
    ("tram", 12, 0.7, 3.5),
    ("bus", 14, 0.8, 1.0),
    ("metro", 13, 1.1, 12.0),
    ("bus", 14, 0.9, 0.8),
    ("bus", 14, 0.7, 1.2),
    ("tram", 12, 0.7, 3.0),
    ("bus", 14, 1.0, 0.6),
    ("bus", 14, 0.8, 0.9),
)
_CENTRE = (38.73, -9.15)
_KM_PER_DEGREE = 111.0
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # Spreads any number of lines evenly.


def lay_out(stops: int, seed: int) -> pl.DataFrame:
    """A row for each stop, in order along each line.

    `share` is its part of the network's riders, and `centrality` runs from 0 in a dormitory
    suburb to 1 among the offices.
    """
    random = np.random.default_rng([seed, 0])
    lines: list[pl.DataFrame] = []
    numbers = {mode: count(1) for mode, *_ in _LINES}
    placed = 0
    while placed < stops:
        mode, length, spacing, pull = _LINES[len(lines) % len(_LINES)]
        line = f"{mode[0].upper()}{next(numbers[mode])}"
        east, north = _trace(len(lines), length, spacing, random)
        centrality = np.exp(-np.hypot(east, north) / 3)
        stop_columns = {
            "stop": [f"{line}-{number:02}" for number in range(1, length + 1)],
            "lat": _CENTRE[0] + north / _KM_PER_DEGREE,
            "lon": _CENTRE[1] + east / _KM_PER_DEGREE / np.cos(np.radians(_CENTRE[0])),
            "zone": np.where(centrality > 0.37, "Inner", "Outer"),
            "centrality": centrality,
            "share": pull * (0.5 + centrality) * random.lognormal(0, 0.4, length),
        }
        lines.append(pl.DataFrame(stop_columns).with_columns(line=pl.lit(line), mode=pl.lit(mode)))
        placed += length
    return (
        pl.concat(lines)
        .head(stops)
        .with_columns(
            pl.col("lat", "lon").round(5),
            pl.col("share") / pl.col("share").sum(),
            name=pl.Series(_names(stops, random)),
        )
    )


def as_stops_file(layout: pl.DataFrame) -> pl.DataFrame:
    """The columns that `--stops` reads."""
    described = layout.select("stop", "name", "lat", "lon", "line", "zone", "mode")
    return described.rename(
        {"stop": "stop_id", "name": "stop_name", "lat": "stop_lat", "lon": "stop_lon"}
    )


def _trace(number: int, length: int, spacing: float, random: np.random.Generator) -> np.ndarray:
    """Kilometres east and north of the centre, along a gentle curve."""
    along = (np.arange(length) - (length - 1) / 2) * spacing
    aside = random.normal(0, 0.5 + np.sqrt(number) / 2) + random.normal(0, 0.04) * along**2
    points = (along + 1j * aside) * np.exp(1j * number * _GOLDEN_ANGLE)
    return np.array([points.real, points.imag])


def _names(stops: int, random: np.random.Generator) -> list[str]:
    names = random.permutation([" ".join(words) for words in product(_NAMES, _PLACES)])
    rounds = (divmod(number, len(names)) for number in range(stops))
    return [f"{names[index]} {lap + 1}" if lap else str(names[index]) for lap, index in rounds]
