"""Actors that climb the Q-values of critics: what SAC and TD3 share."""

from torch import Tensor

from rlexp.agents.base import MOST_ROWS
from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.schedules import Share, ValueSchedule
from rlexp.core.settings import Count, setting
from rlexp.learning.adam import Adam
from rlexp.networks.critics import ActionCritics
from rlexp.networks.policy import Widths


class QCriticAgent(OffPolicyAgent):
    """The encoder learns with the critics alone; the actor reads its features."""

    class Settings(OffPolicyAgent.Settings):
        hidden: Widths = setting([256, 256], "the widths of the hidden layers")
        batch_size: Count = setting(256, "rows in a minibatch", gt=0, le=MOST_ROWS, adjustable=True)
        tau: Share = setting(0.005, "how far the target networks move after each update")
        critics: Count = setting(2, "how many; targets use the lowest of their values", gt=0, le=64)
        min_value: ValueSchedule | None = setting(None, "clip the critics' targets from below")
        max_value: ValueSchedule | None = setting(None, "clip the critics' targets from above")

    settings: Settings

    def setup(self) -> None:
        low, high = self.settings.min_value, self.settings.max_value
        self.require(not (low and high and low(0) >= high(0)), "a min_value below its max_value")
        super().setup()
        actor = self.policy.network
        self.critics = self.make_critics()
        self.critic_optimizer = Adam(self.critics.parameters())
        self.actor_optimizer = Adam([*actor.torso.parameters(), *actor.head.parameters()])

    def make_critics(self) -> ActionCritics:
        actor = self.policy.network
        inputs = actor.features + self.spaces.actions.parts
        return ActionCritics(actor.encoder, inputs, self.settings, self.settings.critics)

    def fit_critics(
        self, features: Tensor, action: Tensor, goal: Tensor, weight: Tensor
    ) -> dict[str, Tensor]:
        if self.settings.min_value or self.settings.max_value:
            goal = goal.clamp(self.dials.min_value, self.dials.max_value)
        q = self.critics(features, action)
        loss = (weight * (q - goal).square()).mean(1).sum() / 2
        return {
            "q_loss": loss,
            "q": q.mean(),
            "error": (q - goal).abs().mean(0),
            "grad_norm": self.critic_optimizer.step(loss, self.dials.lr, self.dials.max_grad_norm),
        }

    def fit_actor(self, losses: Tensor, weight: Tensor, lr: Tensor) -> dict[str, Tensor]:
        loss = (weight * losses).mean()
        norm = self.actor_optimizer.step(loss, lr, self.dials.max_grad_norm)
        return {"policy_loss": loss, "actor_grad_norm": norm}
