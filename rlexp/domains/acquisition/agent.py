"""Learning what to buy and what to conclude, together."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rlexp.agents.base import MOST_ROWS
from rlexp.agents.off_policy import OffPolicyAgent
from rlexp.core.schedules import Amount, Share
from rlexp.core.settings import Count, Part, setting
from rlexp.core.steps import Batch, Observation
from rlexp.core.trees import Array
from rlexp.domains.acquisition.datasets import Dataset
from rlexp.domains.acquisition.environment import LABEL
from rlexp.domains.acquisition.networks import Diagnostician, SetEncoder
from rlexp.domains.acquisition.shop import KNOWN, VALUES
from rlexp.filters.rewards import RewardSettings
from rlexp.learning.adam import Adam
from rlexp.learning.losses import huber, td_target
from rlexp.learning.step import Metrics
from rlexp.networks.distributions import pick
from rlexp.signals.signals import Signals


class Acquirer(OffPolicyAgent):
    """No state comes twice in an episode, so values cannot feed on themselves, and need no target
    network.
    """

    class Settings(OffPolicyAgent.Settings):
        lr: Amount = setting({"start": 3e-3, "end": 0}, "Adam's learning rate")
        gamma: Share = setting(1.0, "there is no discount")
        batch_size: Count = setting(256, "rows in a minibatch", gt=0, le=MOST_ROWS, adjustable=True)
        train_every: Count = setting(
            64, "steps, summed over copies, between rounds of updates", gt=0, adjustable=True
        )
        encoder: SetEncoder = setting("slots", "a place for each feature, or the paper's attention")
        foresight: Share = setting(
            0.7, "how much the gains of later tests count; below 1, fewer idle tests are bought"
        )
        pretraining: Count = setting(0, "updates of the classifier alone, before all else", ge=0)
        subset_weight: Amount = setting(1.0, "of the classifier's loss on random sets of features")
        weight_decay: Amount = setting(
            5.0, "on the classifier; it is divided by the rows, so it holds small tables tighter"
        )

    saved = ("pretrained",)
    settings: Settings
    facts: Dataset

    def head(self) -> None:
        self.require(isinstance(self.facts, Dataset), "a table: environment=table, cube or sklearn")
        self.require(not self.memory.history, "only what has been bought so far: memory=replay")
        self.require(not self.exploration.layer_noise, "no noisy layers")
        self.require(not self.exploration.seeks_novelty, "no exploration.novelty")
        self.refuse_changes(
            *RewardSettings.model_fields, why="environment.cost_weight scales costs"
        )
        self.refuse_changes("gamma", why="there is no discount, but there is agent.foresight")
        own = "network", "recurrent", "normalize_observations"
        self.refuse_changes(*own, why="this agent reads a set, by agent.encoder")

    def layout(self) -> Part:
        shop = self.facts.shop.model_dump()
        return Part.of(Diagnostician, shop=shop, encoder=self.settings.encoder)

    def kept_extras(self) -> dict[str, Array]:
        return {LABEL: np.zeros(1, np.int64)}

    def setup(self) -> None:
        super().setup()
        self.optimizer = Adam(self.policy.parameters())
        # A tensor, so that tables of different lengths share a build.
        self.per_row = torch.tensor(1 / len(self.facts.training))
        self.pretrained = 0
        if self.settings.pretraining:
            self.pretrain_step = self.make_update(self.pretrain, self.update_noise(self.batch_rows))

    def learn(self, progress: float, signals: Signals) -> Iterator[Metrics]:
        while self.pretrained < self.settings.pretraining:
            self.pretrained += 1
            yield self.pretrain_step(self.update_noise(self.batch_rows))
        yield from super().learn(progress, signals)

    def update_noise(self, *rows: int) -> Observation:
        """Training rows, each with a random set of its features. All sizes are equally likely."""
        training = self.facts.training
        drawn = self.rng.integers(len(training), size=rows)
        values = training.values[drawn]
        chances = self.rng.random(values.shape, np.float32)
        known = (chances < self.rng.random((*rows, 1), np.float32)) & ~np.isnan(values)
        return {KNOWN: known, VALUES: np.where(known, values, 0), LABEL: training.labels[drawn]}

    def pretrain(self, subsets: Observation) -> dict[str, Tensor]:
        loss = self._surprise(self.network.classify(subsets), subsets[LABEL]).mean()
        self.optimizer.step(loss + self._penalty(), self.dials.lr, self.dials.max_grad_norm)
        return {"subset_loss": loss}

    def update(self, batch: Batch, subsets: Observation) -> dict[str, Tensor]:
        network, dials = self.network, self.dials
        with torch.no_grad():
            next_q = network(batch.next_observation)
            next_value = next_q.scores[:, 0, -1].lerp(next_q.best_score()[:, 0], dials.foresight)
        log_probs, q = network.opine(batch.observation)
        bought = batch.action[:, 0] != network.shop.stop  # the value of stopping is not learned
        goal = td_target(batch.reward, batch.discount, next_value)
        error = bought * (q.score(batch.action)[:, 0] - goal)
        q_loss = (batch.weight * huber(error)).mean()
        class_loss = (batch.weight * self._surprise(log_probs, batch.extras[LABEL])).mean()
        subset_loss = self._surprise(network.classify(subsets), subsets[LABEL]).mean()
        loss = q_loss + class_loss + dials.subset_weight * subset_loss + self._penalty()
        return {
            "q_loss": q_loss,
            "class_loss": class_loss,
            "subset_loss": subset_loss,
            "error": error,
            "grad_norm": self.optimizer.step(loss, dials.lr, dials.max_grad_norm),
        }

    def _surprise(self, log_probs: Tensor, labels: Tensor) -> Tensor:
        return -pick(log_probs * self.network.class_weights, labels)

    def _penalty(self) -> Tensor:
        layers = [p for p in self.network.classifier.parameters() if p.ndim > 1]
        return self.dials.weight_decay * self.per_row * sum(p.square().sum() for p in layers)
