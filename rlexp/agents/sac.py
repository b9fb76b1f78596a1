"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math

import torch
from torch import Tensor, nn

from rlexp.agents.q_critics import QCriticAgent
from rlexp.core.schedules import ValueSchedule
from rlexp.core.settings import Part, setting
from rlexp.core.steps import Batch
from rlexp.core.trees import Array
from rlexp.learning.adam import Adam
from rlexp.learning.losses import td_target
from rlexp.learning.parameters import Target
from rlexp.networks.heads import SquashedGaussianHead


class SAC(QCriticAgent):
    """Maximum-entropy actor-critic, for bounded continuous actions."""

    class Settings(QCriticAgent.Settings):
        initial_temperature: float = setting(1.0, "the entropy bonus's first weight", gt=0)
        target_entropy: ValueSchedule = setting(-1.0, "the entropy aimed at, per action dimension")

    settings: Settings

    def head(self) -> Part:
        self.require_bounded()
        return Part.of(SquashedGaussianHead)

    def setup(self) -> None:
        super().setup()
        self.target = Target(self.critics)
        self.temperature = nn.ParameterDict(
            {"log": torch.tensor(math.log(self.settings.initial_temperature))}
        )
        self.temperature_optimizer = Adam(self.temperature.parameters())

    def update_noise(self, *rows: int) -> tuple[Array, Array]:
        actions = self.spaces.actions
        return actions.noise(self.rng, *rows), actions.noise(self.rng, *rows)

    def update(self, batch: Batch, noise: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        dials, actor, target = self.dials, self.policy.network, self.target.network
        observation = self.policy.normalizer(batch.observation)
        temperature = self.temperature["log"].detach().exp()

        with torch.no_grad():
            next_observation = self.policy.normalizer(batch.next_observation)
            next_action, next_log_prob = actor(next_observation).sample_with_log_prob(noise[0])
            next_q = target(target.encoder(next_observation), next_action).amin(0)
        goal = td_target(batch.reward, batch.discount, next_q - temperature * next_log_prob)
        features = actor.encoder(observation)
        metrics = self.fit_critics(features, batch.action, goal, batch.weight)
        self.target.follow(dials.tau)

        features = features.detach()
        action, log_prob = actor.decide(features, observation).sample_with_log_prob(noise[1])
        losses = temperature * log_prob - self.critics(features, action).amin(0)
        metrics |= self.fit_actor(losses, batch.weight, dials.lr)

        entropy = -(batch.weight * log_prob.detach()).sum() / batch.weight.sum()
        excess = entropy - dials.target_entropy * action.shape[-1]
        self.temperature_optimizer.step(self.temperature["log"] * excess, dials.lr)
        return metrics | {"entropy": entropy, "temperature": temperature}
