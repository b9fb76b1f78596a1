"""Shortening a whole tour, a window of nearby cities at a time.

The stretches that leave a window become locked edges, so each search is small however long the
tour is, and still joins cities that are far apart along it.
"""

import math
from collections.abc import Iterator
from functools import partial
from time import perf_counter

import numpy as np
from numba import njit

from rlexp.core.trees import Array
from rlexp.domains.routing.distances import edge_lengths
from rlexp.domains.routing.geometry import cells
from rlexp.domains.routing.instances import Instance
from rlexp.domains.routing.search import improve

_WINDOW = 2000  # cities
_STEPS_FOR_EACH_CITY, _LEAST_STEPS = 4, 10_000  # by default
_STEPS_A_VISIT = 0.5  # for each city of a window
_LONG, _LONG_EFFORT = 4, 4  # times the median edge; times the steps, for the ends of such edges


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
    rng, refined, owed = np.random.default_rng(seed), tour.copy(), 0.0
    for window, effort in _windows(instance, refined, rng) if len(tour) > 3 else ():
        if left <= 0 or perf_counter() >= deadline:
            break
        if len(window) <= 3:
            continue
        owed += effort * share * len(window)
        kicks = int(min(round(owed), left))
        owed, left = owed - kicks, left - kicks

        stops = np.flatnonzero(np.isin(refined, window, kind="table"))
        locked = np.diff(stops, append=stops[0] + len(tour)) > 1
        places, near = instance.among(refined[stops])
        order = improve(instance.metric, places, near, locked, kicks, int(rng.integers(2**31)))
        refined[:] = _weave(refined, stops, order)
    # Rounding may put a last digit on a tour that is really as short.
    return refined if instance.length(refined) < instance.length(tour) else tour


def _windows(
    instance: Instance, tour: Array, rng: np.random.Generator
) -> Iterator[tuple[Array, float]]:
    """Pass after pass over the tour as it then is, each with its borders elsewhere.

    Near neighbours never lead out of a tight cluster. So each pass also has windows of the ends of
    the longest edges alone, which put the clusters in order.
    """
    space = instance.space
    while True:
        turned = space @ np.linalg.qr(rng.normal(size=[space.shape[1]] * 2))[0]
        split = partial(cells, turned, _WINDOW, lambda: rng.uniform(0.3, 0.7))
        yield from ((window, 1) for window in split())
        edges = edge_lengths(instance.metric, instance.places, np.append(tour, tour[0]))
        count = int((edges > _LONG * np.median(edges)).sum())
        longest = np.argsort(-edges, kind="stable")[:count]
        ends = np.c_[tour[longest], tour[longest + 1 - len(tour)]]
        while count >= 3:
            yield from ((window, _LONG_EFFORT) for window in split(np.unique(ends[:count])))
            count = int(count * rng.uniform(0.3, 0.7))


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
