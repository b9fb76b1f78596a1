"""Agents without networks: random play, tabular Q-learning and the bandit algorithms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlexp.agents.base import Agent
from rlexp.core.schedules import Share
from rlexp.core.settings import Part, setting
from rlexp.core.steps import ENDED, LAST_ACTION, LAST_REWARD, Observation, Transition
from rlexp.exploration.greedy import Greedy
from rlexp.filters.rewards import RewardSettings
from rlexp.learning import tabular
from rlexp.learning.step import Metrics
from rlexp.memories.rollout import RolloutMemory
from rlexp.networks.policy import NetworkSettings
from rlexp.networks.tables import Chance, Table, TableForEachTrial
from rlexp.signals.signals import Signals

_FOR_NETWORKS = *NetworkSettings.model_fields, "lr", "batch_size", "max_grad_norm"


class WithoutNetwork(Agent):
    """Keeps no experience, and refuses the settings that would do nothing."""

    batch_rows = 1

    def head(self) -> None:
        self.refuse_changes(*_FOR_NETWORKS, why="this agent has no network")
        self.require(not self.exploration.layer_noise, "no noisy layers, as it has no network")
        self.require(isinstance(self.memory, RolloutMemory), "no replay: memory=rollout")

    def store(self, transition: Transition) -> None:
        self.latest = transition  # learned from at once, so no checkpoint needs it


class Random(WithoutNetwork):
    """Plays legal actions at random, and learns nothing."""

    updates_per_step = 0

    def layout(self) -> Part:
        return Part.of(Chance)

    def setup(self) -> None:
        pass

    def learn(self, progress: float, signals: Signals) -> Iterator[Metrics]:
        return iter(())


class Tabular(WithoutNetwork):
    """A value for each discrete state and action. In trials it starts afresh each time."""

    class Settings(tabular.Rule, Agent.Settings):
        gamma: Share = setting(0.95, "the discount factor for each step; 0 makes it a bandit's")

    settings: Settings

    @property
    def afresh(self) -> bool:
        """If so the policy does the learning, with the table as its recurrent state."""
        return {LAST_ACTION, LAST_REWARD, ENDED} <= self.spaces.leaves.keys()

    def layout(self) -> Part:
        self.require_discrete(one_part=True)
        self._refuse_idle_settings()
        rule = self.settings.model_dump(include=set(tabular.Rule.model_fields))
        if self.afresh:
            self.refuse_changes(*RewardSettings.model_fields, why="a trial shows raw rewards")
            return Part.of(TableForEachTrial, rule=rule, gamma=self.settings.gamma(1))
        return Part.of(Table, rule=rule)

    def _refuse_idle_settings(self) -> None:
        settings = self.settings
        self.require(
            isinstance(self.exploration, Greedy) or not (self.afresh or settings.epsilon),
            "exploration=greedy, in trials or beside its own agent.epsilon. Explore by that",
        )
        if settings.rule != "ucb":
            self.refuse_changes("optimism", why="it needs agent.rule=ucb")
        if settings.rule != "thompson":
            self.refuse_changes("draws", why="it needs agent.rule=thompson")
        self.require(
            settings.rule != "thompson"
            or not (settings.gamma(1) or self.exploration.seeks_novelty),
            "values from 0 to 1 for Thompson sampling: agent.gamma=0, and no exploration.novelty",
        )

    def setup(self) -> None:
        if not self.afresh:
            seen, number = self.spaces.blank_observation(self.copies), np.zeros(self.copies)
            action = self.spaces.actions.blank(self.copies)
            self.update_step = self.make_update(self.update, seen, action, number, number > 0, seen)

    @property
    def updates_per_step(self) -> float:
        return 0 if self.afresh else 1 / self.copies

    def distribution(self, observation: Observation) -> tuple[Any, dict[str, Tensor]]:
        choices, remembered = super().distribution(observation)
        if not self.afresh:
            scores = tabular.scores(self.settings, *self.network.entries(observation))
            choices = replace(choices, scores=scores.unsqueeze(1))
        return choices, remembered

    def learn(self, progress: float, signals: Signals) -> Iterator[Metrics]:
        if not self.afresh:
            self.dials.turn_to(progress)
            observation, action, reward, terminated, _, following, _ = self.latest
            reward = self.reward_filter(reward)
            yield self.update_step(observation, action, reward, terminated, following)

    def update(
        self,
        observation: Observation,
        action: Tensor,
        reward: Tensor,
        terminated: Tensor,
        following: Observation,
    ) -> dict[str, Tensor]:
        next_value = torch.where(terminated, 0, self.network(following).best_score()[:, 0])
        target = reward + self.dials.gamma * next_value
        self.network.learn(observation, action, target)
        return {"q": target.mean()}
