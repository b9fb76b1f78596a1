"""Twin delayed deterministic policy gradients (Fujimoto et al., 2018).

With one critic, no delay and no target noise, it is DDPG (Lillicrap et al., 2016).
"""

from typing import Any

import torch
from torch import Tensor, nn

from rlexp.agents.q_critics import QCriticAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch, Observation
from rlexp.core.trees import Tree
from rlexp.learning.losses import td_target
from rlexp.learning.parameters import Target
from rlexp.learning.step import Metrics
from rlexp.networks.heads import PointHead


class DeterministicAgent(QCriticAgent):
    """A subclass says how its actions become the points that critics take."""

    class Settings(QCriticAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate")
        actor_lr: Amount | None = setting(None, "the actor's own rate, if not the same")
        policy_delay: Count = setting(
            2, "updates of the critics for each of the actor and the targets", gt=0, adjustable=True
        )

    saved = ("updates",)
    settings: Settings

    def setup(self) -> None:
        super().setup()
        self.updates = 0
        self.target = Target(nn.ModuleDict({"actor": self.policy.network, "critics": self.critics}))
        self.actor_step = self.make_update(self.update_actor, *self._actor_arguments())

    def point(self, action: Tensor) -> Tensor:
        return action

    def update(self, batch: Batch, noise: Tree) -> dict[str, Tensor]:
        target: Any = self.target.network
        actor, critics = target.actor, target.critics
        with torch.no_grad():
            next_observation = self.policy.normalizer(batch.next_observation)
            next_features = actor.encoder(next_observation)
            next_point = self.point(actor.decide(next_features, next_observation).mode())
            next_q = critics(next_features, self.smooth(next_point, noise)).amin(0)
        goal = td_target(batch.reward, batch.discount, next_q)
        features = self.critics.encoder(self.policy.normalizer(batch.observation))
        return self.fit_critics(features, self.point(batch.action), goal, batch.weight)

    def smooth(self, point: Tensor, noise: Tree) -> Tensor:
        return point

    def after_update(self, metrics: Metrics) -> Metrics:
        self.updates += 1
        if self.updates % self.settings.policy_delay:
            return metrics
        return metrics | self.actor_step(*self._actor_arguments())

    def _actor_arguments(self) -> tuple[Tree, ...]:
        batch, _ = self.update_step.latest
        return batch.observation, batch.action, batch.weight

    def update_actor(
        self, observation: Observation, action: Tensor, weight: Tensor
    ) -> dict[str, Tensor]:
        dials, actor = self.dials, self.policy.network
        with torch.no_grad():
            features = actor.encoder(self.policy.normalizer(observation))
        point = actor.head(actor.torso(features), None).mode()
        q = self.critics(features, point, count=1)[0]
        lr = dials.lr if dials.actor_lr is None else dials.actor_lr
        metrics = self.fit_actor(self.actor_losses(q, point, action, weight), weight, lr)
        self.target.follow(dials.tau)
        return metrics

    def actor_losses(self, q: Tensor, point: Tensor, action: Tensor, weight: Tensor) -> Tensor:
        """Given the actor's points with their values, and the actions that were taken."""
        return -q


class TD3(DeterministicAgent):
    """A deterministic actor-critic, for bounded continuous actions."""

    class Settings(DeterministicAgent.Settings):
        target_noise: Amount = setting(0.2, "the deviation of the noise on a target's action")
        target_noise_clip: Amount = setting(0.5, "the most that this noise can be")

    def head(self) -> Part:
        self.require_bounded()
        return Part.of(PointHead, parts=self.spaces.actions.parts)

    def update_noise(self, *rows: int) -> Tree:
        return self.spaces.actions.noise(self.rng, *rows)

    def smooth(self, point: Tensor, noise: Tensor) -> Tensor:
        most = self.dials.target_noise_clip
        return (point + (self.dials.target_noise * noise).clamp(-most, most)).clamp(-1, 1)
