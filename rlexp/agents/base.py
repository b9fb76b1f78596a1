"""What every agent shares: acting, filtering and storing. An algorithm adds `learn`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.phases import RunPhase
from rlexp.core.schedules import Amount, Share
from rlexp.core.settings import Count, Part, setting
from rlexp.core.state import Stateful
from rlexp.core.steps import MASK, Observation, Transition
from rlexp.core.trees import Array, Tree
from rlexp.exploration.base import Exploration
from rlexp.filters.rewards import RewardFilter, RewardSettings
from rlexp.learning.dials import Dials
from rlexp.learning.step import Metrics, Step, Update
from rlexp.memories.base import Memory
from rlexp.networks.policy import NetworkSettings, Policy
from rlexp.signals.signals import Signals

MOST_ROWS = 10_000_000


class Agent(Stateful, ABC):
    """Networks, optimisers and steps are plain attributes, found by their type."""

    class Settings(RewardSettings, NetworkSettings):
        lr: Amount = setting(3e-4, "Adam's learning rate")
        gamma: Share = setting(0.99, "the discount factor for each step")
        batch_size: Count = setting(64, "rows in a minibatch", gt=0, le=MOST_ROWS, adjustable=True)
        max_grad_norm: Amount | None = setting(None, "gradient clipping: the largest norm kept")

    usual_heatup: ClassVar[int] = 0  # steps

    def __init__(
        self, settings: Settings, context: Context, memory: Memory, exploration: Exploration
    ) -> None:
        self.settings = settings
        self.spaces = context.spaces
        self.copies = context.copies
        self.memory = memory
        self.exploration = exploration
        self.rng = context.rng("agent")
        self.device = torch.device("cpu")
        self.dials = Dials(dict(settings))
        self.reward_filter = RewardFilter(settings, context.copies, settings.gamma(1))
        self.policy = Policy(self.spaces, settings, self.head())
        blank = self.spaces.blank_observation(context.copies)
        self.act_step = Step(self._explore, blank, exploration.noise(0))
        self.setup()
        self._set_training(False)

    @abstractmethod
    def head(self) -> Part:
        """The policy's last layer. Refuse here any space, memory or exploration that won't do."""

    @abstractmethod
    def setup(self) -> None:
        """Make the other networks, the optimisers and the updates."""

    @abstractmethod
    def learn(self, progress: float, signals: Signals) -> Iterator[Metrics]:
        """Make the updates that are due after a step, yielding what each one reports."""

    @property
    @abstractmethod
    def updates_per_step(self) -> float:
        """The average for one step of one copy, from which a run's cost is estimated."""

    def act(self, observation: Observation, phase: RunPhase, progress: float) -> Array:
        if phase is RunPhase.HEATUP:
            return self.spaces.actions.random(self.rng, self.copies, observation.get(MASK))
        return self.act_step(observation, self.exploration.noise(progress))

    def observe(self, transition: Transition, phase: RunPhase) -> None:
        if self.settings.normalize_observations:
            self.policy.normalizer.observe(transition.observation)
        self.reward_filter.observe(transition)
        self.store(transition, phase)

    def store(self, transition: Transition, phase: RunPhase) -> None:
        self.memory.add(transition)

    def make_update(self, method: Callable[..., dict[str, Tensor]], *examples: Tree) -> Update:
        return Update(method, self._set_training, *examples)

    def require(self, condition: bool, need: str) -> None:
        if not condition:
            raise RlexpError(f"{type(self).__name__} needs {need}.")

    def parts(self, kind: type) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, kind)}

    def move_to(self, device: torch.device) -> None:
        self.device = device
        for module in self.parts(nn.Module).values():
            module.to(device)
        for step in self.parts(Step).values():
            step.move_to(device)

    def _explore(self, observation: Observation, noise: Tree) -> Tensor:
        return self.exploration.choose(self.policy(observation), noise)

    def _set_training(self, training: bool) -> None:
        for module in self.parts(nn.Module).values():
            module.train(training)
