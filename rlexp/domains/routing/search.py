"""Chained Lin-Kernighan search on a cycle of a few thousand cities, with some edges locked.

Cities are numbered in the order that the cycle starts in, and `locked[a]` keeps the edge from a to
a + 1. A path with fixed ends is a cycle whose last edge is locked.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rlexp.core.trees import Array
from rlexp.domains.routing.distances import distance

_BREADTH = (3, 2)  # the choices that are tried at a chain's first links; later ones get one
_DEPTH = 50
_CUTS, _WALK = 4, 20  # a kick cuts edges that lie so many random hops apart
_ROUNDING = 1e-11  # a gain below this share of the edges that it removed is not real
_NO_CITY = -1
# For what allocates nothing. Counting references to the arrays would take most of its time.
_inner = njit(cache=True, _nrt=False, forceinline=True)  # type: ignore[call-overload]


class Cycle(NamedTuple):
    metric: int
    places: Array
    locked: Array
    neighbours: Array
    reach: Array  # the distances to the neighbours
    order: Array
    place: Array  # of each city in the order
    moves: Array  # the exchanges since the latest kick, to take back


@njit(cache=True)
def improve(
    metric: int, places: Array, neighbours: Array, locked: Array, kicks: int, seed: int
) -> Array:
    """A cycle that is no longer. After each kick it is mended, or put back if that fails.

    Each row of `neighbours` runs from near to far.
    """
    np.random.seed(seed)  # numba's own generator
    count, reach = len(neighbours), np.empty(neighbours.shape)
    for city in range(count):
        for k, near in enumerate(neighbours[city]):
            reach[city, k] = distance(metric, places, city, near)
    moves, links = np.empty((20 * count + 2 * _DEPTH, 4), np.int64), np.empty((3, _DEPTH + 1))
    cycle = Cycle(
        metric, places, locked, neighbours, reach, np.arange(count), np.arange(count), moves
    )
    waiting, is_waiting = np.arange(count), np.ones(count, np.bool_)  # a ring of cities to try
    head, tail = 0, count
    for kick in range(kicks + 1):  # the first round only mends
        gained, made = _kick(cycle) if kick else (0.0, 0)
        woken = 0
        while head < tail or woken < made:
            for end in moves[woken:made].flat:
                if not is_waiting[end]:
                    waiting[tail % count], is_waiting[end] = end, True
                    tail += 1
            woken = made = made if kick else 0
            city = waiting[head % count]
            head, is_waiting[city] = head + 1, False
            for side in (1, -1):
                loose = _beside(cycle, city, side)
                if made + _DEPTH < len(moves) and not _is_locked(cycle, city, loose):
                    gain, made = _chain(cycle, city, loose, made, links)
                    gained += gain
        if gained < 0:
            _take_back(cycle, made, 0)
    return cycle.order


@_inner
def _chain(cycle: Cycle, anchor: int, loose: int, start: int, links: Array) -> tuple[float, int]:
    """Cut anchor-loose, then keep tying the loose end to a neighbour, which frees another. Keeps
    the links up to the best place to close, and gives their gain and the count of moves.
    """
    gains, merits, tried = links[0], links[1], links[2]
    depth, best, made_at_best = 0, 0.0, start
    gains[0], merits[0], tried[0] = _apart(cycle, anchor, loose), np.inf, 0
    while True:
        side = -1 if _beside(cycle, anchor, 1) == loose else 1
        tie, freed, merit = _NO_CITY, _NO_CITY, -np.inf
        allowed = _BREADTH[depth] if depth < len(_BREADTH) else int(depth < _DEPTH)
        for k in range(cycle.neighbours.shape[1] if tried[depth] < allowed else 0):
            if cycle.reach[loose, k] >= gains[depth] - best:
                break
            near = cycle.neighbours[loose, k]
            other = _beside(cycle, near, side)
            if near == anchor or other == loose or _is_locked(cycle, near, other):
                continue
            value = _apart(cycle, near, other) - cycle.reach[loose, k]
            if merit < value < merits[depth] and not _tied(cycle, start, depth, near, other):
                tie, freed, merit = near, other, value
        if tie != _NO_CITY:
            _exchange(cycle, anchor, loose, freed, tie, start + depth)
            merits[depth] = merit
            tried[depth] += 1
            depth, loose = depth + 1, freed
            gains[depth], merits[depth], tried[depth] = gains[depth - 1] + merit, np.inf, 0
            gain = gains[depth] - _apart(cycle, anchor, loose)
            if gain > best and gain > _ROUNDING * (gains[0] + gains[depth]):
                best, made_at_best = gain, start + depth
        elif best > 0 or depth == 0:
            _take_back(cycle, start + depth, made_at_best)
            return best, made_at_best
        else:
            _take_back(cycle, start + depth, start + depth - 1)
            depth -= 1
            loose = cycle.moves[start + depth, 1]


@njit(cache=True)
def _kick(cycle: Cycle) -> tuple[float, int]:
    """A double bridge between nearby cuts, if they can be made. Gives its gain and its moves."""
    neighbours, cuts = cycle.neighbours, np.empty(_CUTS, np.int64)
    city = np.random.randint(len(neighbours))
    for i in range(_CUTS):
        shut = _is_locked(cycle, city, _beside(cycle, city, 1))
        cuts[i] = cycle.place[_beside(cycle, city, -1) if shut else city]
        for _ in range(_WALK):
            city = neighbours[city, int(np.random.random() * neighbours.shape[1])]
    cuts.sort()
    before, after = cycle.order[cuts], cycle.order[(cuts + 1) % len(neighbours)]
    for i in range(_CUTS):
        if cuts[i] == cuts[i - 1] or _is_locked(cycle, before[i], after[i]):
            return 0.0, 0
    # The stretches between the cuts take the opposite order, and then each is turned back.
    _exchange(cycle, before[0], after[0], before[-1], after[-1], 0)
    last, gain = before[0], 0.0
    for i in range(_CUTS - 1, 0, -1):
        following = before[i - 1] if i > 1 else after[-1]
        _exchange(cycle, last, before[i], after[i - 1], following, _CUTS - i)
        last = before[i]
    for a, b, c, d in cycle.moves[:_CUTS]:
        gain += (
            _apart(cycle, a, b) - _apart(cycle, a, c) + _apart(cycle, c, d) - _apart(cycle, b, d)
        )
    return gain, _CUTS


@_inner
def _apart(cycle: Cycle, a: int, b: int) -> float:
    return distance(cycle.metric, cycle.places, a, b)


@_inner
def _beside(cycle: Cycle, city: int, side: int) -> int:
    at = cycle.place[city] + side
    return cycle.order[0 if at == len(cycle.order) else at]


@_inner
def _is_locked(cycle: Cycle, a: int, b: int) -> bool:
    low, high, locked = min(a, b), max(a, b), cycle.locked
    return locked[low] if high - low == 1 else high - low == len(locked) - 1 and locked[high]


@_inner
def _tied(cycle: Cycle, start: int, depth: int, a: int, b: int) -> bool:
    """Whether this chain has made the edge, which it may then not cut."""
    for move in range(start, start + depth):
        loose, tie = cycle.moves[move, 1], cycle.moves[move, 3]
        if loose + tie == a + b and (loose == a or tie == a):
            return True
    return False


@_inner
def _exchange(cycle: Cycle, a: int, b: int, c: int, d: int, move: int) -> None:
    """From a, b ... c, d to a, c ... b, d, whichever way round the cycle that is read."""
    moves = cycle.moves
    moves[move, 0], moves[move, 1], moves[move, 2], moves[move, 3] = a, b, c, d
    _turn(cycle, a, b, c)


@_inner
def _take_back(cycle: Cycle, made: int, kept: int) -> None:
    for move in range(made - 1, kept - 1, -1):
        _turn(cycle, cycle.moves[move, 0], cycle.moves[move, 2], cycle.moves[move, 1])


@_inner
def _turn(cycle: Cycle, a: int, b: int, c: int) -> None:
    """Reverse the stretch from b to c, where a lies before b."""
    order, place, count = cycle.order, cycle.place, len(cycle.order)
    forwards = _beside(cycle, a, 1) == b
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
