"""Learning the lower level, alone or beneath PPO."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from torch import Tensor, nn

from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.agents.on_policy import Experience
from rlexp.agents.ppo import PPO
from rlexp.core.context import Context
from rlexp.core.schedules import Amount
from rlexp.core.settings import Count, Part, setting, subclass_of
from rlexp.core.steps import Batch, Transition
from rlexp.core.trees import Array
from rlexp.domains.routing.attention import SolverSettings, fitted
from rlexp.domains.routing.discrepancy import KERNELS, as_vectors, discrepancy
from rlexp.domains.routing.environments import FRAGMENT, FixedEndPaths, Tours, path_spaces
from rlexp.domains.routing.networks import PathNetwork, TwoLevels
from rlexp.exploration.base import Exploration
from rlexp.exploration.stochastic import Stochastic
from rlexp.filters.rewards import RewardSettings
from rlexp.learning.adam import Adam
from rlexp.learning.step import Metrics, run_eagerly
from rlexp.memories.base import Memory
from rlexp.memories.replay import ReplayMemory
from rlexp.networks.policy import NetworkSettings
from rlexp.signals.signals import Signals

_COMPARED = 256, 200  # real fragments, and random ones
_BANDWIDTHS = np.array([0.01, 0.04, 0.16, 0.64])  # for each city


class POMO(OffPolicyAgent):
    """REINFORCE from every starting city, with their mean as the baseline (Kwon et al., 2020).

    It replays only the fragments, and orders them afresh.
    """

    class Settings(SolverSettings, OffPolicyAgent.Settings):
        lr: Amount = setting({"start": 1e-3, "end": 0}, "Adam's learning rate")
        max_grad_norm: Amount | None = setting(1.0, "gradient clipping: the largest norm kept")
        train_every: Count = setting(
            32, "steps, summed over copies, between rounds of updates", gt=0, adjustable=True
        )

    usual_heatup = 0
    settings: Settings

    def head(self) -> None:
        self.require(isinstance(self.facts, FixedEndPaths.Settings), "fragments: environment=paths")
        self.require(
            isinstance(self.memory, ReplayMemory)
            and not (self.memory.history or self.memory.prioritized),
            "a plain buffer of fragments: memory=replay",
        )
        unused = *NetworkSettings.model_fields, *RewardSettings.model_fields, "gamma", "n_step"
        self.refuse_changes(*unused, why="the model has agent.width and .layers, and one step")

    def layout(self) -> Part:
        return Part.of(PathNetwork, width=self.settings.width, layers=self.settings.layers)

    def setup(self) -> None:
        super().setup()
        self.optimizer = Adam(self.policy.parameters())

    def update_noise(self, *rows: int) -> Array:
        cities = self.spaces.actions.parts
        waits = self.rng.standard_exponential((*rows, cities, cities - 2, cities), np.float32)
        return -np.log(waits + 1e-30)  # Gumbel noise

    def update(self, batch: Batch, noise: Tensor) -> dict[str, Tensor]:
        points = fitted(batch.observation["observation"])
        _, lengths, log_probs = self.network.solver(points, points.shape[1], noise)
        loss = ((lengths - lengths.mean(1, keepdim=True)) * log_probs).mean()
        return {
            "policy_loss": loss,
            "path_length": lengths.mean(),
            "grad_norm": self.optimizer.step(loss, self.dials.lr, self.dials.max_grad_norm),
        }


class JointPPO(PPO):
    """PPO picks the points, and an attention model learns from the fragments that they make.

    The model changes only between rollouts, so within one the task stays the same.
    """

    class Settings(PPO.Settings):
        lower: Annotated[Part, subclass_of(POMO)] = setting(..., "the lower level's learner")
        buffer: Count = setting(20_000, "the latest fragments, which it learns from", gt=0)

    settings: Settings

    def __init__(
        self, settings: Settings, context: Context, memory: Memory, exploration: Exploration
    ) -> None:
        self.require(isinstance(context.facts, Tours.Settings), "tours: environment=tours")
        cities = context.facts.fragment
        below = replace(
            context,
            spaces=path_spaces(cities),
            seed=int(context.rng("lower").integers(2**63)),
            facts=FixedEndPaths.Settings(cities=cities),
        )
        self.lower: POMO = settings.lower.build(
            context=below,
            memory=Part.of(ReplayMemory, capacity=settings.buffer).build(context=below),
            exploration=Part.of(Stochastic).build(context=below),
        )
        super().__init__(settings, context, memory, exploration)

    def layout(self) -> Part:
        shape = self.lower.settings.model_dump(include=set(SolverSettings.model_fields))
        return Part.of(TwoLevels, solver={"cities": self.facts.fragment, **shape})

    def setup(self) -> None:
        self.network.solver = self.lower.network.solver
        super().setup()

    def descending(self) -> list[nn.Parameter]:
        lower = set(self.lower.policy.parameters())
        return [parameter for parameter in super().descending() if parameter not in lower]

    def store(self, transition: Transition) -> None:
        fragments = {"observation": transition.extras[FRAGMENT]}
        action, ended = self.lower.spaces.actions.blank(self.copies), np.ones(self.copies, bool)
        self.lower.store(Transition(fragments, action, transition.reward, ended, ~ended, fragments))
        super().store(transition._replace(extras=self.notes))

    def improve(self, experience: Experience, signals: Signals) -> Iterator[Metrics]:
        yield from super().improve(experience, signals)
        for _ in range(self.settings.rollout_steps):  # the steps that it has sat out
            for metrics in self.lower.learn(self.progress, signals):
                yield {f"lower/{name}": value for name, value in metrics.items()}
        self._compare_fragments(signals)

    def _compare_fragments(self, signals: Signals) -> None:
        buffer = self.lower.memory
        real = buffer.observed(self.rng.permutation(len(buffer))[: _COMPARED[0]], after=False)
        random = self.rng.random((_COMPARED[1], self.facts.fragment, 2))
        samples = real["observation"], random
        ours, theirs = (as_vectors(run_eagerly(fitted, self.device, each)) for each in samples)
        for kernel in KERNELS:
            value = discrepancy(ours, theirs, kernel, _BANDWIDTHS * self.facts.fragment)
            signals.add(f"learn/discrepancy_{kernel}", value)
