"""Agents that learn from each rollout of their own policy, and then drop it."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlexp.agents.base import MOST_ROWS, Agent
from rlexp.core.actions import DiscreteActions
from rlexp.core.phases import RunPhase
from rlexp.core.schedules import Amount, Share
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Observation, Transition
from rlexp.core.trees import Array, concatenate, split, take
from rlexp.exploration.stochastic import Stochastic
from rlexp.learning.adam import Adam
from rlexp.learning.returns import explained_variance, generalized_advantages
from rlexp.learning.step import Metrics, run_eagerly
from rlexp.memories.rollout import RolloutMemory
from rlexp.networks.heads import ChoiceHead, GaussianHead
from rlexp.networks.layers import MLP, Activation, initialize_orthogonally
from rlexp.signals.running import RunningStats
from rlexp.signals.signals import Signals

_ROWS_ASSESSED = 480  # at a time, so that activations stay in the cache and images in memory


class Experience(NamedTuple):
    observation: Observation
    action: Any
    log_prob: Any  # under the policy that acted
    advantage: Any
    value_target: Any


class OnPolicyAgent(Agent):
    """An actor and a critic that share the encoder. A subclass gives the update."""

    class Settings(Agent.Settings):
        activation: Activation = setting("tanh", "the function between hidden layers")
        normalize_observations: bool = setting(True, "standardise vectors by running statistics")
        normalize_values: bool = setting(True, "standardise the critic's targets likewise")
        max_grad_norm: Amount | None = setting(0.5, "gradient clipping: the largest norm kept")
        rollout_steps: Count = setting(256, "steps of each copy in a rollout", gt=0, le=MOST_ROWS)
        epochs: Count = setting(10, "passes over each rollout", gt=0, adjustable=True)
        gae_lambda: Share = setting(0.95, "how far advantages look ahead, from 0 (one step) to 1")
        log_std_init: float = setting(
            -0.5, "the first log deviation of continuous actions, which run from -1 to 1", le=10
        )

    settings: Settings
    memory: RolloutMemory

    def head(self) -> Part:
        self.require(isinstance(self.memory, RolloutMemory), "fresh experience: memory=rollout")
        self.require(
            isinstance(self.exploration, Stochastic),
            "actions drawn from its own policy: exploration=stochastic",
        )
        if isinstance(self.spaces.actions, DiscreteActions):
            return Part.of(ChoiceHead)
        return Part.of(GaussianHead, log_std_init=self.settings.log_std_init)

    def setup(self) -> None:
        settings, actor = self.settings, self.policy.network
        self.critic = MLP(actor.features, settings.hidden, settings.activation, outputs=1)
        for module in [actor.torso, self.critic] + ([] if settings.network else [actor.encoder]):
            initialize_orthogonally(module, gain=2**0.5)
        initialize_orthogonally(actor.head, gain=0.01)
        initialize_orthogonally(self.critic[-1], gain=1)
        self.optimizer = Adam([*actor.parameters(), *self.critic.parameters()], eps=1e-5)
        self.value_stats = RunningStats()

        self.rollout_rows = settings.rollout_steps * self.copies
        self.batch_rows = rows = min(settings.batch_size, self.rollout_rows)
        self.minibatches = math.ceil(self.rollout_rows / rows)
        number = np.zeros(rows, np.float32)
        observation, action = self.spaces.blank_observation(rows), self.spaces.actions.blank(rows)
        example = Experience(observation, action, number, number, number)
        self.update_step = self.make_update(self.update, example, number)

    @abstractmethod
    def update(self, batch: Experience, weight: Tensor) -> dict[str, Tensor]:
        """Learn from one minibatch. A mean over its rows is a sum with these weights."""

    @property
    def updates_per_step(self) -> float:
        return self.settings.epochs * self.minibatches / self.rollout_rows

    def store(self, transition: Transition, phase: RunPhase) -> None:
        if phase is RunPhase.TRAIN:  # heatup's actions are not the policy's
            self.memory.add(transition)

    def learn(self, progress: float, signals: Signals) -> Iterator[Metrics]:
        if len(self.memory) < self.rollout_rows:
            return
        experience = self.appraise(self.memory.take(), progress, signals)
        self.policy.normalizer.refresh()
        self.dials.turn_to(progress)

        def gather(rows: Array) -> tuple[Experience, Array]:
            real = rows >= 0
            return take(experience, rows), real / real.sum(axis=1, keepdims=True)

        yield from self.update_step.each(self._shuffled_minibatches(), gather)

    def actor_critic(self, observation: Observation) -> tuple[Any, Tensor]:
        observation = self.policy.normalizer(observation)
        features = self.policy.network.encoder(observation)
        return self.policy.network.decide(features, observation), self.critic(features).squeeze(-1)

    def appraise(self, rollout: Transition, progress: float, signals: Signals) -> Experience:
        log_probs, values, next_values = self._assess(rollout)
        by_step = -1, self.copies
        advantages = generalized_advantages(
            self.reward_filter(rollout.reward).reshape(by_step),
            values.reshape(by_step),
            next_values.reshape(by_step),
            rollout.terminated.reshape(by_step),
            rollout.truncated.reshape(by_step),
            self.settings.gamma(progress),
            self.settings.gae_lambda(progress),
        ).ravel()
        targets = advantages + values
        signals.add("learn/explained_variance", explained_variance(values, targets))
        if self.settings.normalize_values:
            self.value_stats.add(targets)
        targets = self.value_stats.normalize(targets)
        return Experience(rollout.observation, rollout.action, log_probs, advantages, targets)

    def _shuffled_minibatches(self) -> Array:
        """A short last one is filled up with negative row numbers, which get no weight."""
        padding = self.minibatches * self.batch_rows - self.rollout_rows
        order = np.tile(np.r_[: self.rollout_rows, -padding:0], (self.settings.epochs, 1))
        if self.minibatches > 1:
            real = order[:, : self.rollout_rows]
            self.rng.permuted(real, axis=1, out=real)
        return order.reshape(-1, self.batch_rows)

    def _assess(self, rollout: Transition) -> tuple[Array, Array, Array]:
        """The actions' log-probabilities, and the values before and after them."""

        def assess(observation: Observation, action: Tensor) -> Tensor:
            distribution, value = self.actor_critic(observation)
            return torch.stack([distribution.log_prob(action), value])

        # Elsewhere the next value is that of the copy's next row, or is not needed.
        last_step = np.arange(self.rollout_rows) >= self.rollout_rows - self.copies
        cuts = np.flatnonzero(rollout.truncated | last_step)
        rows = concatenate(
            [
                (rollout.observation, rollout.action),
                take((rollout.next_observation, rollout.action), cuts),
            ]
        )
        parts = [run_eagerly(assess, self.device, *part) for part in split(rows, _ROWS_ASSESSED)]
        log_probs, values = np.concatenate(parts, axis=1)
        values, cut_values = np.split(self.value_stats.denormalize(values), [self.rollout_rows])
        next_values = np.roll(values, -self.copies)
        next_values[cuts] = cut_values
        return log_probs[: self.rollout_rows], values, next_values
