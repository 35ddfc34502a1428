"""Small tables of demand, and the pattern searches written out the slow and obvious way."""

from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise, permutations
from math import comb, sqrt

import numpy as np

from tapshift.batch.demand import DemandTable


def table_of(baseline, current):
    """Places are named P0, P1 and so on."""
    values = np.vstack([baseline, current]).astype(float)
    days = tuple(date(2025, 1, 1) + timedelta(day) for day in range(len(values)))
    places = tuple(f"P{place}" for place in range(values.shape[1]))
    return DemandTable(places, days[: len(baseline)], days[len(baseline) :], values)


def random_table(seed, places, days):
    """With ties, missing values, days out of step, and about half the places changed."""
    random = np.random.default_rng(seed)
    usual = random.choice([0, 3, 20, 60, 150, 400], places) * random.uniform(0.7, 1.4, places)
    changed = usual * random.choice([1, 1, 1, 0.1, 0.4, 3, 8], places)
    means = np.repeat([usual, changed], days, axis=0)
    stray = random.random(len(means)) < 0.08
    means[stray] = (usual + changed - means)[stray]
    values = random.poisson(means.clip(0) * random.lognormal(0, 0.15, means.shape)).astype(float)
    values[random.random(values.shape) < 0.03] = np.nan
    return table_of(values[: days[0]], values[days[0] :])


def days_holding(values, order):
    return {
        day for day, row in enumerate(values) if all(row[a] < row[b] for a, b in pairwise(order))
    }


def closed_by_brute_force(values, min_days):
    places = range(values.shape[1])
    held = {
        order: days
        for length in range(2, len(places) + 1)
        for order in permutations(places, length)
        if len(days := days_holding(values, order)) >= min_days
    }

    def within(order, longer):
        return len(longer) > len(order) and order == tuple(p for p in longer if p in order)

    return {
        order: days
        for order, days in held.items()
        if not any(days == others and within(order, longer) for longer, others in held.items())
    }


def fisher(days, own, count):
    """The chance that as many of these days, or more, fall among the own ones."""
    ways = sum(
        comb(len(own), inside) * comb(count - len(own), len(days) - inside)
        for inside in range(len(days & own), len(days) + 1)
    )
    return Fraction(ways, comb(count, len(days)))


def swaps_by_brute_force(table, deals, margin, min_support):
    """{(riser, faller): adjusted p}, where `deals` are sets of baseline days."""
    values, count = table.values, len(table.values)
    clear = {
        (a, b): {d for d, x in enumerate(values) if x[b] > (1 + margin) * x[a] + sqrt(2 * x[a])}
        for a, b in permutations(range(len(table.places)), 2)
    }

    def swaps(baseline):
        current = set(range(count)) - baseline
        return {
            (a, b): max(fisher(days, baseline, count), fisher(clear[b, a], current, count))
            for (a, b), days in clear.items()
            if len(days & baseline) >= min_support * len(baseline)
            and len(clear[b, a] & current) >= min_support * len(current)
        }

    least = [min(swaps(deal).values(), default=2) for deal in deals]
    return {
        pair: (1 + sum(each <= p for each in least)) / (1 + len(deals))
        for pair, p in swaps(set(range(len(table.baseline_days)))).items()
    }
