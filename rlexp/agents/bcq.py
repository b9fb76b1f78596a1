"""Batch-constrained Q-learning for discrete actions (Fujimoto et al., 2019)."""

from typing import Any

from torch import Tensor

from rlexp.agents.dqn import DQN
from rlexp.core.settings import Part, setting
from rlexp.networks.imitation import Constrained


class BCQ(DQN):
    """DQN that acts, and takes its targets, only among actions that the behaviour would take."""

    class Settings(DQN.Settings):
        threshold: float = setting(
            0.3, "the least probability allowed, over that of the likeliest action", ge=0, le=1
        )

    settings: Settings

    def layout(self) -> Part:
        noise = self.exploration.layer_noise
        return Part.of(Constrained, threshold=self.settings.threshold, layer_noise=noise)

    def penalties(self, values: Any, action: Tensor) -> dict[str, Tensor]:
        imitation = -values.behaviour.log_prob(action)
        return super().penalties(values, action) | {"imitation_loss": imitation}
