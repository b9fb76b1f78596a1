"""Who is near whom, by k-d trees, and the square's symmetries."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from rlexp.core.trees import Array

SYMMETRIES = 8
NEIGHBOURS, CANDIDATES = 40, 8  # that each city knows, and that a search tries
_QUERIED_AT_ONCE, _LEAF = 50_000, 64


def unit_square(points: Array) -> Array:
    """Moved and scaled to fit, with their shape kept."""
    moved = points - points.min(0)
    return moved / (moved.max() or 1)


def reflect(points: Any, symmetry: int) -> Any:
    """Arrays or tensors of points in the unit square, under one of its symmetries."""
    points = points[..., [1, 0]] if symmetry & 4 else points + 0
    for axis in 0, 1:
        if symmetry >> axis & 1:
            points[..., axis] = 1 - points[..., axis]
    return points


def nearest(points: Array, count: int = NEIGHBOURS) -> Array:
    """Each point's neighbours, from near to far."""
    tree, count = KDTree(points), min(count, len(points) - 1)
    found = np.empty((len(points), count), np.int32)
    for start in range(0, len(points), _QUERIED_AT_ONCE):
        own = tree.indices[start : start + _QUERIED_AT_ONCE]
        rows = tree.query(points[own], count + 1)[1]
        itself = rows == own[:, None]  # among duplicates it need not come first, or at all
        itself[~itself.any(1), -1] = True
        found[own] = rows[~itself].reshape(-1, count)
    return found


def candidates(points: Array) -> Array:
    """The neighbours that a search tries: the nearest few, but from all sides if it can."""
    return _all_around(points, nearest(points, 2 * CANDIDATES))


@njit(cache=True)
def _all_around(points: Array, neighbours: Array) -> Array:
    wanted = min(CANDIDATES, neighbours.shape[1])
    chosen = np.empty((len(points), wanted), np.int32)
    for city, row in enumerate(neighbours):
        quadrants = 2 * (points[row, 0] > points[city, 0]) + (points[row, 1] > points[city, 1])
        unseen = np.bincount(quadrants, minlength=4) > 0
        filled = 0
        for near, quadrant in zip(row, quadrants):  # noqa: B905 (numba has no strict)
            if unseen[quadrant] or filled + unseen.sum() < wanted:
                chosen[city, filled], unseen[quadrant] = near, False
                filled += 1
    return chosen


def cells(
    points: Array, most: int, share: Callable[[], float] = lambda: 0.5, among: Array | None = None
) -> Iterator[Array]:
    """The leaves of a k-d tree, each of at most so many points. `share` says where to split."""
    among = np.arange(len(points)) if among is None else among
    if len(among) <= most:
        yield among
        return
    own, middle = points[among], int(len(among) * share())
    among = among[own[:, np.ptp(own, axis=0).argmax()].argpartition(middle)]
    for half in among[:middle], among[middle:]:
        yield from cells(points, most, share, half)


class Finder:
    """Finds the nearest visited or unvisited city. Node n of its tree is above 2n and 2n + 1."""

    def __init__(self, points: Array) -> None:
        self.points = points
        leaves = 1 << max(0, (len(points) // _LEAF).bit_length() - 1)
        groups = list(cells(points, -(-len(points) // leaves)))
        self.members = np.concatenate(groups)
        self.starts = np.cumsum([0, *map(len, groups)])
        self.leaf = np.empty(len(points), np.int64)
        self.leaf[self.members] = leaves + np.arange(leaves).repeat(np.diff(self.starts))
        self.low, self.high = np.zeros((2, 2 * leaves, 2))
        for corners, outermost in (self.low, np.minimum), (self.high, np.maximum):
            corners[leaves:] = outermost.reduceat(points[self.members], self.starts[:-1])
            for node in range(leaves - 1, 0, -1):
                corners[node] = outermost(corners[2 * node], corners[2 * node + 1])
        self.visited = np.zeros(len(points), bool)
        self.counts = np.zeros((2, 2 * leaves), np.int64)  # of the unvisited and the visited
        _count(self.counts[0], self.leaf, 1)

    def visit(self, cities: Array) -> None:
        self.visited[cities] = True
        _count(self.counts[0], self.leaf[cities], -1)
        _count(self.counts[1], self.leaf[cities], 1)

    def closest(self, point: Array, visited: bool) -> int:
        tree = self.members, self.starts, self.low, self.high, self.counts[int(visited)]
        return _closest(self.points, self.visited, *tree, float(point[0]), float(point[1]), visited)


@njit(cache=True)
def _count(counts: Array, leaves: Array, change: int) -> None:
    for node in leaves:
        while node:
            counts[node] += change
            node //= 2


@njit(cache=True)
def _closest(
    points: Array,
    visited: Array,
    members: Array,
    starts: Array,
    low: Array,
    high: Array,
    counts: Array,
    x: float,
    y: float,
    wanted: bool,
) -> int:
    def away(node: int) -> float:
        across = max(low[node, 0] - x, x - high[node, 0], 0)
        up = max(low[node, 1] - y, y - high[node, 1], 0)
        return across**2 + up**2 if counts[node] else np.inf

    leaves, least, found, nodes = len(starts) - 1, np.inf, -1, [1]
    while nodes:
        node = nodes.pop()
        if away(node) >= least:
            continue
        if node < leaves:
            nearer = 2 * node + (away(2 * node + 1) < away(2 * node))
            nodes.append(nearer ^ 1)
            nodes.append(nearer)
            continue
        for city in members[starts[node - leaves] : starts[node - leaves + 1]]:
            square = (points[city, 0] - x) ** 2 + (points[city, 1] - y) ** 2
            if visited[city] == wanted and square < least:
                least, found = square, city
    return found
