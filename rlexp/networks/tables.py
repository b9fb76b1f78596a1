"""Policies without networks."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from rlexp.core.actions import Actions, DiscreteActions
from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.core.steps import ENDED, LAST_ACTION, LAST_REWARD, MASK, Observation
from rlexp.learning import tabular
from rlexp.networks.distributions import Choices, Point
from rlexp.networks.heads import ChoiceHead
from rlexp.networks.recurrent import Recurrent

_MOST_ENTRIES = 100_000


class StateNumbers(nn.Module):
    """All the discrete leaves under one key, as one one-hot state."""

    def __init__(self, spaces: Spaces, under: str) -> None:
        super().__init__()
        self.leaves = {key: leaf for key, leaf in spaces.leaves.items() if key.startswith(under)}
        if not all(leaf.sizes for leaf in self.leaves.values()):
            raise RlexpError(
                f"A table needs discrete observations, not {spaces.observation_space}."
            )
        self.count = math.prod(size for leaf in self.leaves.values() for size in leaf.sizes)
        if (needed := self.count * spaces.actions.outputs) > _MOST_ENTRIES:
            raise RlexpError(f"A table holds at most {_MOST_ENTRIES:,} values, not {needed:,}.")

    def forward(self, observation: Observation) -> Tensor:
        number: Any = 0
        for key, leaf in self.leaves.items():
            for part, size in enumerate(leaf.sizes):
                number = number * size + observation[key][:, part, None]
        return (number == torch.arange(self.count, device=number.device)).float()


class Table(nn.Module):
    """One table, learned over the whole run. Its policy is greedy; the rule is for exploring."""

    table: Tensor

    def __init__(self, spaces: Spaces, rule: dict[str, Any]) -> None:
        super().__init__()
        self.rule, self.encoder = tabular.Rule(**rule), StateNumbers(spaces, "observation")
        self.register_buffer("table", torch.zeros(1, 2, self.encoder.count, spaces.actions.outputs))

    def forward(self, observation: Observation) -> Choices:
        return Choices.of_one_part(self.entries(observation)[1], observation.get(MASK))

    def entries(self, observation: Observation) -> tuple[Tensor, Tensor]:
        return tabular.entries(self.rule, self.table, self.encoder(observation))


class TableMemory(Recurrent):
    """A state that is a table, and the place that the last action was taken in."""

    def __init__(self, spaces: Spaces, rule: tabular.Rule, gamma: float) -> None:
        super().__init__()
        self.rule, self.gamma, self.numbers = rule, gamma, StateNumbers(spaces, "observation.task")
        self.shape = _, self.places, self.actions = 2, self.numbers.count, spaces.actions.outputs
        self.state_size = math.prod(self.shape) + self.places

    def inputs(self, observation: Observation) -> Tensor:
        action = observation[LAST_ACTION]
        legal = observation.get(MASK, torch.ones_like(action))
        last = [action, observation[LAST_REWARD], observation[ENDED]]
        return torch.cat([self.numbers(observation), legal, *last], 1)

    def cell(self, inputs: Tensor, state: Tensor) -> Tensor:
        sizes = [self.places, self.actions, self.actions, 1, 1]
        place, legal, action, reward, ended = inputs.split(sizes, 1)
        tables, before = self._parts(state)
        following = Choices.of_one_part(tabular.entries(self.rule, tables, place)[1], legal > 0)
        target = reward + self.gamma * (1 - ended) * following.best_score()
        tables = tabular.learned(self.rule, tables, before, action, target[:, 0])
        return torch.cat([tables.flatten(1), place], 1)

    def features(self, states: Tensor) -> Tensor:
        return tabular.scores(self.rule, *tabular.entries(self.rule, *self._parts(states)))

    def _parts(self, state: Tensor) -> tuple[Tensor, Tensor]:
        return state[:, : -self.places].unflatten(1, self.shape), state[:, -self.places :]


class TableForEachTrial(nn.Module):
    """Learns afresh within each trial, by its rule, in tests too: a baseline for meta-learning."""

    def __init__(self, spaces: Spaces, rule: dict[str, Any], gamma: float) -> None:
        super().__init__()
        self.encoder = TableMemory(spaces, tabular.Rule(**rule), gamma)

    def forward(self, observation: Observation) -> Choices:
        return self.decide(self.encoder(observation), observation)

    def decide(self, features: Tensor, observation: Observation) -> Choices:
        return Choices.of_one_part(features, observation.get(MASK))


class Chance(nn.Module):
    """Any legal action, drawn from torch's generator."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.actions: Actions = spaces.actions
        self.encoder = None
        self.parts = None
        if isinstance(self.actions, DiscreteActions):
            self.parts = ChoiceHead(1, self.actions)

    def forward(self, observation: Observation) -> Choices | Point:
        seen = next(iter(observation.values()))
        if self.parts is None:
            return Point(2 * torch.rand(len(seen), self.actions.parts, device=seen.device) - 1)
        scores = torch.rand(len(seen), *self.parts.grid.shape, device=seen.device)
        return Choices(scores, self.parts.legal(observation.get(MASK)))
