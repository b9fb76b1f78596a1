"""Trust region policy optimisation (Schulman et al., 2015)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.agents.base import MOST_ROWS
from rlexp.agents.on_policy import Experience, OnPolicyAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import Count, setting
from rlexp.core.trees import take
from rlexp.learning.losses import standardized
from rlexp.learning.parameters import FlatParameters
from rlexp.learning.step import Metrics, as_tensors
from rlexp.learning.trust_region import backtrack, conjugate_gradients
from rlexp.signals.signals import Signals


class TRPO(OnPolicyAgent):
    """One natural-gradient step for each rollout. Minibatches and Adam are the critic's alone."""

    class Settings(OnPolicyAgent.Settings):
        lr: Amount = setting(1e-3, "Adam's learning rate, for the critic")
        rollout_steps: Count = setting(1024, "steps of each copy in a rollout", gt=0, le=MOST_ROWS)
        max_kl: Amount = setting(0.01, "the mean KL from the old policy that a step may reach")
        cg_steps: Count = setting(10, "conjugate-gradient iterations", gt=0, adjustable=True)
        cg_damping: Amount = setting(0.1, "added to the Fisher matrix's diagonal")
        backtracks: Count = setting(10, "ever shorter steps that are tried", gt=0, adjustable=True)

    settings: Settings

    def setup(self) -> None:
        super().setup()
        self.require(self.rollout_rows > 1, "two rows or more in a rollout, to compare advantages")
        self.actor = FlatParameters(p for p in self.policy.parameters() if p.requires_grad)

    def descending(self) -> list[nn.Parameter]:
        return list(self.critic.parameters())

    def improve(self, experience: Experience, signals: Signals) -> Iterator[Metrics]:
        whole = self.gather(experience, self.rows_of(np.arange(self.sequences)[None]))
        signals.add_all("learn", self.step_policy(*as_tensors(take(whole, 0), self.device)))
        yield from super().improve(experience, signals)

    def step_policy(self, batch: Experience, weight: Tensor) -> Metrics:
        """Eager: it is a few large products, and reuses one graph for all of Fisher's."""
        settings, dials, actor = self.settings, self.dials, self.actor
        advantage = standardized(batch.advantage, weight)
        with torch.no_grad():
            old = self.policy(batch.observation)
            # New statistics move the policy too, so the line search must see them.
            self.policy.normalizer.refresh()
            start = self.policy(batch.observation)

        def gain_and_kl(new: Any) -> tuple[Tensor, Tensor]:
            ratio = (new.log_prob(batch.action) - old.log_prob(batch.action)).exp()
            return (weight * ratio * advantage).sum(), (weight * old.kl(new)).sum()

        current = self.policy(batch.observation)
        gain, _ = gain_and_kl(current)
        gradient = actor.gradient(gain, retain_graph=True)
        kl_gradient = actor.gradient((weight * start.kl(current)).sum(), create_graph=True)

        def fisher(vector: Tensor) -> Tensor:
            product = actor.gradient(kl_gradient @ vector, retain_graph=True)
            return product + dials.cg_damping * vector

        direction = conjugate_gradients(fisher, gradient, settings.cg_steps)
        step = direction * (2 * dials.max_kl / (direction @ fisher(direction) + 1e-20)).sqrt()

        @torch.no_grad()
        def acceptable() -> bool:
            new_gain, kl = gain_and_kl(self.policy(batch.observation))
            return bool(new_gain > gain and kl <= dials.max_kl)

        share = backtrack(actor.flat, step, acceptable, settings.backtracks)
        with torch.no_grad():
            entropy = (weight * old.entropy()).sum()
            _, kl = gain_and_kl(self.policy(batch.observation))
        return {"step_share": share, "kl": kl.item(), "entropy": entropy.item()}

    def update(self, batch: Experience, weight: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():  # the encoder is the policy's, and must stay in the trust region
            features = self.policy.network.encoder(self.policy.normalizer(batch.observation))
        loss = (weight * (self.critic(features).squeeze(-1) - batch.value_target).square()).sum()
        grad_norm = self.optimizer.step(loss, self.dials.lr, self.dials.max_grad_norm)
        return {"value_loss": loss, "grad_norm": grad_norm}
