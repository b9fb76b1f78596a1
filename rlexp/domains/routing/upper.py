"""A trained upper level, outside the loop that trained it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import ndtr

from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.domains.routing.growing import GrowingTour
from rlexp.learning.step import run_eagerly
from rlexp.networks.distributions import Gaussian
from rlexp.networks.policy import Policy


@dataclass(frozen=True)
class UpperLevel:
    policy: Policy

    def __call__(self, tour: GrowingTour) -> Array:
        if tour.missing == len(tour.points) - 2:
            self.policy.reset()
        return self.policy.act(self._grid(tour))

    def preference(self, tour: GrowingTour, resolution: int = 64) -> Array | None:
        """The chance that its point falls in each cell, with rows running upwards. A point past a
        border counts on it. A policy that is no Gaussian gives none.
        """

        def moments(observation: Observation) -> Any:
            points, _ = self.policy.step(observation)
            is_gaussian = isinstance(points, Gaussian)
            return (torch.stack([points.mean[0], points.log_std.exp()]),) if is_gaussian else ()

        seen = {"observation": self._grid(tour)[None], **self.policy.remembered}
        for mean, deviation in run_eagerly(moments, self.policy.device, seen):
            borders = np.r_[-np.inf, np.linspace(-1, 1, resolution + 1)[1:-1], np.inf]
            across, up = np.diff(ndtr((borders - mean[:, None]) / deviation[:, None]))
            return np.outer(up, across)
        return None

    def _grid(self, tour: GrowingTour) -> Array:
        return tour.grid(self.policy.spaces.leaves["observation"].shape[-1])
