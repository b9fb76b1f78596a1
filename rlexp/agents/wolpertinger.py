"""Wolpertinger (Dulac-Arnold et al., 2015): DDPG over many discrete actions."""

import math

from torch import Tensor

from rlexp.agents.td3 import DeterministicAgent
from rlexp.core.settings import Count, Part, setting
from rlexp.networks.critics import ActionCritics
from rlexp.networks.heads import PointHead
from rlexp.networks.policy import Widths
from rlexp.networks.wolpertinger import Refining


class Wolpertinger(DeterministicAgent):
    """For actions that are numbered along a line or over a grid, with neighbours alike."""

    class Settings(DeterministicAgent.Settings):
        grid: Widths | None = setting(None, "the sides of the actions' grid, if not one line")
        neighbours: Count = setting(5, "the nearest actions that the critic chooses among", gt=0)

    settings: Settings

    def head(self) -> Part:
        self.require_discrete(one_part=True)
        count = self.spaces.actions.outputs
        self.grid = self.settings.grid or (count,)
        self.require(math.prod(self.grid) == count, f"agent.grid to multiply to {count} actions")
        return Part.of(PointHead, parts=len(self.grid))

    def layout(self) -> Part:
        own = self.settings.model_dump(include={"neighbours", "critics"})
        return Part.of(Refining, grid=self.grid, **own, **super().layout().settings.to_dict())

    def make_critics(self) -> ActionCritics:
        return self.network.critics  # the policy needs them to act

    def point(self, action: Tensor) -> Tensor:
        return self.network.points[action[:, 0]]
