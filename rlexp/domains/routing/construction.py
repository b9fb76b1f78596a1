"""From an instance to its first whole tour."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rlexp.core.trees import Array
from rlexp.domains.routing.distances import EXPLICIT
from rlexp.domains.routing.fragments import FragmentSettings, LocalSearch, Solver
from rlexp.domains.routing.geometry import nearest
from rlexp.domains.routing.growing import GrowingTour, grow
from rlexp.domains.routing.instances import Instance
from rlexp.domains.routing.search import insert


def from_a_corner(tour: GrowingTour) -> Array:
    """The fixed rule: a sweep that starts in the corner nearest to city 0."""
    return tour.points[0].round()


@dataclass(frozen=True)
class Builder:
    """Without an `upper` level the fixed rule picks the points, and without a `lower` one the
    local search orders the fragments.
    """

    settings: FragmentSettings = field(default_factory=FragmentSettings)
    upper: Callable[[GrowingTour], Array] | None = None
    lower: Solver | None = None

    def __call__(self, instance: Instance) -> Array:
        if instance.metric == EXPLICIT:
            return insert(EXPLICIT, instance.places, len(instance) - 2)
        if len(instance) <= 3:
            return np.arange(len(instance))
        tour = GrowingTour(instance.points, nearest(instance.space), self.settings)
        upper, lower = self.upper or from_a_corner, self.lower or LocalSearch(self.settings.kicks)
        while tour.missing:
            grow([tour], [upper(tour)], lower)
        return tour.order()
