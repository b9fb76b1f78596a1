"""Short paths with fixed ends, and the interface of the solvers that order them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic import field_validator

from rlexp.core.settings import Count, Settings, setting
from rlexp.core.trees import Array
from rlexp.domains.routing import geometry
from rlexp.domains.routing.distances import EUCLIDEAN
from rlexp.domains.routing.search import improve, insert

_NEIGHBOURS = 16


class FragmentSettings(Settings):
    fragment: Count = setting(200, "the cities that the lower level orders", ge=4, le=2000)
    new_cities: Count | None = setting(
        None, "the most of them that are new; by default all but 10, and half at least", gt=0
    )
    kicks: Count = setting(50, "of the local search in a fragment, if no model is used", ge=0)

    @field_validator("new_cities")
    @classmethod
    def _leaves_two_ends(cls, new: int | None, info: Any) -> int | None:
        if new and new > info.data.get("fragment", math.inf) - 2:
            raise ValueError("should leave two of the fragment's cities for its ends")
        return new

    @property
    def most_new(self) -> int:
        return self.new_cities or max(self.fragment - 10, self.fragment // 2)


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
        near = geometry.all_around(points, geometry.nearest(points, _NEIGHBOURS))
        cycle = improve(EUCLIDEAN, points, near, locked, self.kicks, 0)
        cycle = np.roll(cycle, -cycle.argmin())
        return path[cycle if cycle[-1] == count - 1 else np.roll(cycle[::-1], 1)]
