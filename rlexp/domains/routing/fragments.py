"""Short paths with fixed ends, and the interface of the solvers that order them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlexp.core.settings import Count, Settings, setting
from rlexp.core.trees import Array
from rlexp.domains.routing.distances import EUCLIDEAN
from rlexp.domains.routing.geometry import candidates
from rlexp.domains.routing.search import improve, insert


class FragmentSettings(Settings):
    fragment: Count = setting(200, "the cities that the lower level orders", ge=4, le=2000)
    new_share: float = setting(0.95, "the most of them that are new to the tour", gt=0, le=1)
    kicks: Count = setting(50, "of the local search in a fragment, if no model is used", ge=0)

    @property
    def most_new(self) -> int:
        return max(1, min(int(self.new_share * self.fragment + 1e-9), self.fragment - 2))


class Fragment(NamedTuple):
    """A stretch of tour, with new cities put in before its last one."""

    points: Array
    new: int


# For each fragment, an order of its points that starts with the first and ends with the last.
Solver = Callable[[Sequence[Fragment]], list[Array]]


@dataclass(frozen=True)
class LocalSearch:
    """Cheapest insertion, then Lin-Kernighan search. A fragment always gets the same answer."""

    kicks: int = 0

    def __call__(self, fragments: Sequence[Fragment]) -> list[Array]:
        return [self._order(*fragment) for fragment in fragments]

    def _order(self, points: Array, new: int) -> Array:
        path, count = insert(EUCLIDEAN, points, new), len(points)
        if count < 4:
            return path
        points, locked = points[path], np.arange(count) == count - 1
        cycle = improve(EUCLIDEAN, points, candidates(points), locked, self.kicks, 0)
        cycle = np.roll(cycle, -cycle.argmin())
        return path[cycle if cycle[-1] == count - 1 else np.roll(cycle[::-1], 1)]
