"""Advantage actor-critic (Mnih et al., 2016), with the copies in step.

When advantages look ahead to an episode's end, it is REINFORCE with a learned baseline.
"""

from torch import Tensor

from rlexp.agents.base import MOST_ROWS
from rlexp.agents.on_policy import Experience
from rlexp.agents.policy_gradient import PolicyGradientAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import Count, setting
from rlexp.learning.losses import standardized


class A2C(PolicyGradientAgent):
    """The plain policy gradient, for discrete or continuous actions."""

    class Settings(PolicyGradientAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate")
        rollout_steps: Count = setting(16, "steps of each copy in a rollout", gt=0, le=MOST_ROWS)
        epochs: Count = setting(1, "passes over each rollout", gt=0, adjustable=True)
        batch_size: Count = setting(
            MOST_ROWS, "rows in a minibatch, if fewer than a rollout's", gt=0, adjustable=True
        )
        normalize_advantages: bool = setting(False, "standardise them in each minibatch")

    settings: Settings

    def update(self, batch: Experience, weight: Tensor) -> dict[str, Tensor]:
        distribution, value = self.actor_critic(batch.observation)
        advantage = batch.advantage
        if self.settings.normalize_advantages:
            advantage = standardized(advantage, weight)
        losses = -distribution.log_prob(batch.action) * advantage
        return self.descend(losses, distribution, value - batch.value_target, weight)
