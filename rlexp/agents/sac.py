"""Soft actor-critic with a learned temperature (Haarnoja et al., 2018)."""

import math

import torch
from torch import Tensor, nn

from rlexp.agents.base import MOST_ROWS
from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.actions import ContinuousActions
from rlexp.core.schedules import Share, ValueSchedule
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch
from rlexp.core.trees import Array
from rlexp.learning.adam import Adam
from rlexp.learning.losses import td_target
from rlexp.learning.parameters import Target
from rlexp.networks.critics import ActionCritics
from rlexp.networks.heads import SquashedGaussianHead
from rlexp.networks.policy import Widths


class SAC(OffPolicyAgent):
    """Maximum-entropy actor-critic, for bounded continuous actions."""

    class Settings(OffPolicyAgent.Settings):
        hidden: Widths = setting([256, 256], "the widths of the hidden layers")
        batch_size: Count = setting(256, "rows in a minibatch", gt=0, le=MOST_ROWS, adjustable=True)
        tau: Share = setting(0.005, "how far the target critics move after each update")
        initial_temperature: float = setting(1.0, "the entropy bonus's first weight", gt=0)
        target_entropy: ValueSchedule = setting(-1.0, "the entropy aimed at, per action dimension")

    settings: Settings

    def head(self) -> Part:
        actions, space = self.spaces.actions, self.spaces.action_space
        self.require(
            isinstance(actions, ContinuousActions),
            f"continuous actions, not {space}. Try agent=dqn or agent=ppo",
        )
        assert isinstance(actions, ContinuousActions)
        self.require(
            bool(actions.bounded.all()),
            f"finite action bounds, not {space}. Give the space bounds, or use agent=ppo",
        )
        return Part.of(SquashedGaussianHead)

    def setup(self) -> None:
        super().setup()
        actor = self.policy.network
        # The encoder learns with the critics alone; the actor reads its features.
        inputs = actor.features + self.spaces.actions.parts
        self.critics = ActionCritics(actor.encoder, inputs, self.settings)
        self.target = Target(self.critics)
        self.temperature = nn.ParameterDict(
            {"log": torch.tensor(math.log(self.settings.initial_temperature))}
        )
        self.critic_optimizer = Adam(self.critics.parameters())
        self.actor_optimizer = Adam([*actor.torso.parameters(), *actor.head.parameters()])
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
        q = self.critics(features, batch.action)
        q_loss = (q - goal).square().mean(1).sum() / 2
        grad_norm = self.critic_optimizer.step(q_loss, dials.lr, dials.max_grad_norm)
        self.target.follow(dials.tau)

        features = features.detach()
        action, log_prob = actor.decide(features, observation).sample_with_log_prob(noise[1])
        policy_loss = (temperature * log_prob - self.critics(features, action).amin(0)).mean()
        actor_grad_norm = self.actor_optimizer.step(policy_loss, dials.lr, dials.max_grad_norm)

        entropy = -log_prob.detach().mean()
        excess = entropy - dials.target_entropy * action.shape[-1]
        self.temperature_optimizer.step(self.temperature["log"] * excess, dials.lr)
        return {
            "q_loss": q_loss,
            "policy_loss": policy_loss,
            "q": q.mean(),
            "entropy": entropy,
            "temperature": temperature,
            "grad_norm": grad_norm,
            "actor_grad_norm": actor_grad_norm,
        }
