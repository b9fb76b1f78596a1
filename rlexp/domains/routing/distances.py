"""Distances, each worked out when it is needed.

numba's cache of search.py misses a change to this file: delete `__pycache__` after one.
"""

from math import acos, asin, cos, floor, sin, sqrt

import numpy as np
from numba import njit

from rlexp.core.trees import Array

# A city's place is its x and y, its latitude and longitude in radians, or its row of a matrix.
EUCLIDEAN, EUC_2D, CEIL_2D, ATT, GEO, GREAT_CIRCLE, EXPLICIT = range(7)
_TSPLIB_RADIUS, _MEAN_RADIUS = 6378.388, 6371.0088  # of the Earth, in km


@njit(cache=True, inline="always")
def distance(metric: int, places: Array, a: int, b: int) -> float:
    if metric == EXPLICIT:
        return places[a, b]
    if metric >= GEO:
        return _on_the_globe(metric, places[a, 0], places[b, 0], places[a, 1] - places[b, 1])
    square = (places[a, 0] - places[b, 0]) ** 2 + (places[a, 1] - places[b, 1]) ** 2
    if metric == EUCLIDEAN:
        return sqrt(square)
    if metric == EUC_2D:
        return np.floor(sqrt(square) + 0.5)
    return np.ceil(sqrt(square / 10 if metric == ATT else square))


@njit(cache=True)
def _on_the_globe(metric: int, north: float, other_north: float, turn: float) -> float:
    rise = north - other_north
    if metric == GEO:  # in TSPLIB's own order of operations, since the result is truncated
        cosine = ((1 + cos(turn)) * cos(rise) - (1 - cos(turn)) * cos(north + other_north)) / 2
        return floor(_TSPLIB_RADIUS * acos(max(-1.0, min(cosine, 1.0))) + 1)
    haversine = sin(rise / 2) ** 2 + cos(north) * cos(other_north) * sin(turn / 2) ** 2
    return 2 * _MEAN_RADIUS * asin(sqrt(min(haversine, 1.0)))


@njit(cache=True)
def edge_lengths(metric: int, places: Array, path: Array) -> Array:
    lengths = np.empty(len(path) - 1)
    for i in range(len(lengths)):
        lengths[i] = distance(metric, places, path[i], path[i + 1])
    return lengths


def path_length(metric: int, places: Array, path: Array) -> float:
    return float(edge_lengths(metric, places, path).sum())
