"""Shortening a whole tour, a window of nearby cities at a time.

The stretches that leave a window become locked edges, so each search is small however long the
tour is, and still joins cities that are far apart along it.
"""

import math
from collections.abc import Iterator
from time import perf_counter

import numpy as np
from numba import njit

from rlexp.core.trees import Array
from rlexp.domains.routing.distances import EXPLICIT
from rlexp.domains.routing.geometry import cells
from rlexp.domains.routing.instances import Instance
from rlexp.domains.routing.search import NO_CITY, improve

_WINDOW = 2000  # cities
_STEPS_FOR_EACH_CITY, _LEAST_STEPS = 4, 10_000  # by default
_STEPS_A_VISIT = 0.5  # for each city of a window


def refine(
    instance: Instance,
    tour: Array,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
) -> Array:
    """A step is a kick and its mending. It stops when either budget is spent."""
    usual = max(_STEPS_FOR_EACH_CITY * len(tour), _LEAST_STEPS)
    left = steps if steps is not None else usual if seconds is None else math.inf
    deadline = perf_counter() + (math.inf if seconds is None else seconds)
    share = min(_STEPS_A_VISIT, left / len(tour))  # so that few steps still reach every window
    rng, refined = np.random.default_rng(seed), tour
    own_number, owed = np.full(len(tour), NO_CITY, np.int32), 0.0
    for window in _windows(instance, rng) if len(tour) > 3 else ():
        if left <= 0 or perf_counter() >= deadline:
            break
        owed += share * len(window)
        kicks = int(min(round(owed), left))
        owed, left = owed - kicks, left - kicks

        own_number[window] = 0
        stops = np.flatnonzero(own_number[refined] == 0)  # where the tour is in the window
        cities = refined[stops]
        own_number[cities] = np.arange(len(cities))
        near = own_number[instance.candidates[cities]]
        near = np.take_along_axis(near, (near == NO_CITY).argsort(1, kind="stable"), 1)
        own_number[window] = NO_CITY
        locked = np.diff(stops, append=stops[0] + len(tour)) > 1
        places = instance.among(cities)
        order = improve(instance.metric, places, near, locked, kicks, int(rng.integers(2**31)))
        refined = _weave(refined, stops, order)
    # Rounding may put a last digit on a tour that is really as short.
    return refined if instance.length(refined) < instance.length(tour) else tour


def _windows(instance: Instance, rng: np.random.Generator) -> Iterator[Array]:
    """Pass after pass over all cities, each with its borders elsewhere."""
    while True:
        if instance.metric == EXPLICIT:
            yield np.arange(len(instance))
            continue
        angle = rng.uniform(0, math.pi / 2)
        x, y = instance.points.T * math.cos(angle), instance.points.T * math.sin(angle)
        turned = np.c_[x[0] - y[1], y[0] + x[1]]
        yield from cells(turned, _WINDOW, lambda: rng.uniform(0.3, 0.7))


@njit(cache=True)
def _weave(tour: Array, stops: Array, order: Array) -> Array:
    """The tour with its stops in a new order, and the stretches between neighbours put back."""
    woven, filled, count = np.empty_like(tour), 0, len(stops)
    for i, stop in enumerate(order):
        following = order[(i + 1) % count]
        side = (
            1 if following == (stop + 1) % count else -1 if stop == (following + 1) % count else 0
        )
        at = stops[stop]
        for _ in range(side * (stops[following] - at) % len(tour) if side else 1):
            woven[filled] = tour[at]
            filled, at = filled + 1, at + side
            at = 0 if at == len(tour) else at
    return woven
