"""Direct future prediction (Dosovitskiy and Koltun, 2017)."""

from typing import Annotated

import numpy as np
from pydantic import Field
from torch import Tensor

from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch
from rlexp.core.trees import Array
from rlexp.filters.rewards import RewardSettings
from rlexp.learning.adam import Adam
from rlexp.networks.heads import WeighingHead


class DFP(OffPolicyAgent):
    """Predicts how measurements will change after each action, and picks the best for its goal."""

    class Settings(OffPolicyAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate")
        horizons: tuple[Annotated[Count, Field(gt=0, le=1000)], ...] = setting(
            [1, 2, 4, 8, 16, 32], "how many steps ahead it predicts", min_length=1
        )
        horizon_weights: tuple[float, ...] = setting([0, 0, 0, 0.5, 0.5, 1], "how much each counts")
        measurements: str | None = setting(
            None, "a vector of the observation, such as observation.health; else the total reward"
        )
        goal: tuple[float, ...] = setting([1], "how much each measurement counts")

    settings: Settings

    def head(self) -> Part:
        settings, leaves = self.settings, self.memory.spaces.leaves
        self.require_discrete()
        self.refuse_changes("gamma", "n_step", why="DFP looks as far ahead as agent.horizons")
        if settings.measurements:
            why = "with agent.measurements, DFP does not learn from rewards"
            self.refuse_changes(*RewardSettings.model_fields, why=why)
            self.require(
                not self.exploration.seeks_novelty,
                "rewards to add exploration.novelty to: agent.measurements=null",
            )
        self.require(
            len(settings.horizon_weights) == len(settings.horizons),
            "as many agent.horizon_weights as agent.horizons",
        )
        sizes = {None: 1} | {
            key: leaf.shape[0] for key, leaf in leaves.items() if len(leaf.shape) == 1
        }
        vectors = ", ".join(filter(None, sizes)) or "none"
        self.require(settings.measurements in sizes, f"agent.measurements among: {vectors}")
        size = sizes[settings.measurements]
        self.require(len(settings.goal) == size, f"{size} numbers in agent.goal")
        # It predicts changes per step, so that all horizons are of one size.
        weights = np.outer(np.multiply(settings.horizon_weights, settings.horizons), settings.goal)
        self.require(weights.any(), "agent.horizon_weights and agent.goal that are not all 0")
        return Part.of(WeighingHead, weights=weights.ravel().tolist(), dueling=True)

    def setup(self) -> None:
        super().setup()
        self.require(not self.memory.hindsight, "the goals that were pursued: memory=episodic")
        self.optimizer = Adam(self.policy.parameters())

    def gather(self, rows: Array, n_step: int | None = None) -> Batch:
        stored, key = self.memory.rows, self.settings.measurements
        horizons = np.array(self.settings.horizons)
        paths, real = self.memory.paths(rows, horizons.max())
        if key is None:
            changes = self.reward_filter(stored.reward[paths])[..., None]
        else:
            before, after = (
                self.memory.read({key: columns[key]}, paths)[key]
                for columns in (stored.observation, stored.next_observation)
            )
            changes = np.subtract(after, before, dtype=float)
        future = (real[..., None] * changes).cumsum(-2)[..., horizons - 1, :] / horizons[:, None]
        # Nothing changes after a termination, but what follows a truncation is unknown.
        known = real[..., horizons - 1] | stored.terminated[paths[..., -1:]]
        batch = super().gather(rows)
        batch.extras["future"] = future.reshape(*rows.shape, 1, -1)
        batch.extras["known"] = known.repeat(future.shape[-1], -1)[..., None, :]
        return batch

    def update(self, batch: Batch, noise: tuple[()]) -> dict[str, Tensor]:
        predicted = self.policy(batch.observation).outputs_of(batch.action)
        errors = batch.extras["known"] * (predicted - batch.extras["future"])
        squares = errors.square().mean((1, 2))
        loss = (batch.weight * squares).mean()
        return {
            "prediction_loss": loss,
            "error": squares.sqrt(),
            "grad_norm": self.optimizer.step(loss, self.dials.lr, self.dials.max_grad_norm),
        }
