"""Chained Lin-Kernighan search on a cycle of a few thousand cities, with some edges locked.

Cities are numbered in the order that the cycle starts in, and `locked[a]` keeps the edge from a to
a + 1. A path with fixed ends is a cycle whose last edge is locked.
"""

import numpy as np
from numba import njit

from rlexp.core.trees import Array
from rlexp.domains.routing.distances import distance

NO_CITY = -1
_BREADTH = (3, 2)  # the choices that are tried at a chain's first links; later ones get one
_DEPTH = 50
_CUTS, _WALK = 4, 20  # a kick cuts edges that lie so many random hops apart
_ROUNDING = 1e-11  # a gain below this share of the edges that it removed is not real


@njit(cache=True, nogil=True)
def improve(
    metric: int, places: Array, neighbours: Array, locked: Array, kicks: int, seed: int
) -> Array:
    """A cycle that is no longer. After each kick it is mended, or put back if that fails.

    Each row of `neighbours` runs from near to far, and may end in `NO_CITY`.
    """
    np.random.seed(seed)  # numba's own generator
    count = len(neighbours)
    order, place = np.arange(count), np.arange(count)
    reach = np.full(neighbours.shape, np.inf)
    for a in range(count):
        for k in range(neighbours.shape[1]):
            if neighbours[a, k] != NO_CITY:
                reach[a, k] = distance(metric, places, a, neighbours[a, k])
    waiting, is_waiting = np.arange(count), np.ones(count, np.bool_)  # a ring of cities to try
    head, tail = 0, count
    moves = np.empty((20 * count + 2 * _DEPTH, 4), np.int64)  # since the kick, to take back
    gains, merits, tried = (
        np.empty(_DEPTH + 1),
        np.empty(_DEPTH + 1),
        np.empty(_DEPTH + 1, np.int64),
    )

    def beside(city: int, side: int) -> int:
        at = place[city] + side
        return order[0 if at == count else at]

    def is_locked(a: int, b: int) -> bool:
        low, high = min(a, b), max(a, b)
        return locked[low] if high - low == 1 else high - low == count - 1 and locked[high]

    def exchange(a: int, b: int, c: int, d: int, made: int) -> int:
        _exchange(order, place, a, b, c)
        moves[made, 0], moves[made, 1], moves[made, 2], moves[made, 3] = a, b, c, d
        return made + 1

    def take_back(made: int, kept: int) -> int:
        for move in range(made - 1, kept - 1, -1):
            _exchange(order, place, moves[move, 0], moves[move, 2], moves[move, 1])
        return kept

    def chain(anchor: int, loose: int, start: int) -> tuple[float, int]:
        """Cut anchor-loose, then keep tying the loose end to a neighbour, which frees another."""
        depth, best, made_at_best = 0, 0.0, start
        gains[0], merits[0], tried[0] = distance(metric, places, anchor, loose), np.inf, 0
        while True:
            side = -1 if beside(anchor, 1) == loose else 1
            tie, freed, merit = NO_CITY, NO_CITY, -np.inf
            allowed = _BREADTH[depth] if depth < len(_BREADTH) else int(depth < _DEPTH)
            for k in range(neighbours.shape[1] if tried[depth] < allowed else 0):
                if reach[loose, k] >= gains[depth] - best:
                    break
                near = neighbours[loose, k]
                other = beside(near, side)
                if near == anchor or other == loose or is_locked(near, other):
                    continue
                value = distance(metric, places, near, other) - reach[loose, k]
                if merit < value < merits[depth] and not _tied(moves, start, depth, near, other):
                    tie, freed, merit = near, other, value
            if tie != NO_CITY:
                exchange(anchor, loose, freed, tie, start + depth)
                merits[depth] = merit
                tried[depth] += 1
                depth, loose = depth + 1, freed
                gains[depth], merits[depth], tried[depth] = gains[depth - 1] + merit, np.inf, 0
                gain = gains[depth] - distance(metric, places, anchor, loose)
                if gain > best and gain > _ROUNDING * (gains[0] + gains[depth]):
                    best, made_at_best = gain, start + depth
            elif best > 0 or depth == 0:
                return best, take_back(start + depth, made_at_best)
            else:
                take_back(start + depth, start + depth - 1)
                depth -= 1
                loose = moves[start + depth, 1]

    cuts, ends = np.empty(_CUTS, np.int64), np.empty((_CUTS, 2), np.int64)
    for kick in range(kicks + 1):  # the first round only mends
        made, woken, gained = 0, 0, 0.0
        if kick:
            _walk(neighbours, place, cuts)
            usable = True
            for i in range(_CUTS):
                ends[i, 0], ends[i, 1] = order[cuts[i]], beside(order[cuts[i]], 1)
                usable &= cuts[i] != cuts[i - 1] and not is_locked(ends[i, 0], ends[i, 1])
            if not usable:
                continue
            # The stretches between the cuts take the opposite order, but keep their direction.
            last, beyond = ends[0, 0], ends[-1, 1]
            made = exchange(last, ends[0, 1], ends[-1, 0], beyond, made)
            for i in range(_CUTS - 1, 0, -1):
                following = ends[i - 1, 0] if i > 1 else beyond
                made = exchange(last, ends[i, 0], ends[i - 1, 1], following, made)
                last = ends[i, 0]
            for move in range(made):
                a, b, c, d = moves[move]
                gained += distance(metric, places, a, b) - distance(metric, places, a, c)
                gained += distance(metric, places, c, d) - distance(metric, places, b, d)
        while head < tail or woken < made:
            for city in moves[woken:made].flat:
                if not is_waiting[city]:
                    waiting[tail % count], is_waiting[city] = city, True
                    tail += 1
            woken = made = made if kick else 0
            city = waiting[head % count]
            head, is_waiting[city] = head + 1, False
            for side in (1, -1):
                if made + _DEPTH < len(moves) and not is_locked(city, beside(city, side)):
                    gain, made = chain(city, beside(city, side), made)
                    gained += gain
        if gained < 0:
            take_back(made, 0)
    return order


@njit(cache=True, inline="always")
def _exchange(order: Array, place: Array, a: int, b: int, c: int) -> None:
    """From a, b ... c, d to a, c ... b, d, whichever way round the cycle that is read."""
    count = len(order)
    forwards = place[b] - place[a] in (1, 1 - count)
    low, high = (place[b], place[c]) if forwards else (place[c], place[b])
    inside = high - low + 1 + (count if high < low else 0)
    if 2 * inside > count:  # turning the rest round gives the same cycle
        low, high, inside = high + 1, low - 1, count - inside
    for _ in range(inside // 2):
        low, high = (0 if low == count else low), (count - 1 if high < 0 else high)
        first, second = order[np.uint64(low)], order[np.uint64(high)]  # unsigned is faster
        order[np.uint64(low)], order[np.uint64(high)] = second, first
        place[np.uint64(first)], place[np.uint64(second)] = high, low
        low, high = low + 1, high - 1


@njit(cache=True, inline="always")
def _tied(moves: Array, start: int, depth: int, a: int, b: int) -> bool:
    """Whether this chain has made the edge, which it may then not cut."""
    for move in range(start, start + depth):
        if moves[move, 1] + moves[move, 3] == a + b and (
            moves[move, 1] == a or moves[move, 3] == a
        ):
            return True
    return False


@njit(cache=True)
def _walk(neighbours: Array, place: Array, cuts: Array) -> None:
    """Fill in the places of cities that are near each other, in rising order."""
    city = np.random.randint(len(neighbours))
    for i in range(len(cuts)):
        cuts[i] = place[city]
        for _ in range(_WALK):
            near = neighbours[city, int(np.random.random() * neighbours.shape[1])]
            city = city if near == NO_CITY else near
    cuts.sort()


@njit(cache=True)
def insert(metric: int, places: Array, new: int) -> Array:
    """The path through all cities in order, but with the `new` ones before its last moved, one by
    one, to where they cost least.
    """
    count = len(places)
    path = np.arange(count)
    path[count - new - 1] = count - 1
    for city in range(count - new - 1, count - 1):
        least, at = np.inf, 1
        before = distance(metric, places, path[0], city)
        for i in range(1, city + 1):
            after = distance(metric, places, path[i], city)
            cost = before + after - distance(metric, places, path[i - 1], path[i])
            if cost < least:
                least, at = cost, i
            before = after
        for i in range(city + 1, at, -1):
            path[i] = path[i - 1]
        path[at] = city
    return path
