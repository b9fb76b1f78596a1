"""Proximal policy optimisation (Schulman et al., 2017), with either of its objectives."""

from collections.abc import Iterator
from statistics import fmean

import torch
from torch import Tensor, nn

from rlexp.agents.on_policy import Experience
from rlexp.agents.policy_gradient import PolicyGradientAgent
from rlexp.core.schedules import Amount
from rlexp.core.settings import setting
from rlexp.learning.losses import approximate_kl, clipped_surrogate, standardized
from rlexp.learning.step import Metrics
from rlexp.signals.signals import Signals


class Penalty(nn.Module):
    """A weight on the KL, which doubles or halves when the KL is well off its target."""

    weight: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.ones(()))

    def adapt(self, kl: float, target: float) -> float:
        factor = 2 if kl > 1.5 * target else 0.5 if kl < target / 1.5 else 1
        return self.weight.mul_(factor).clamp_(1e-4, 1e4).item()


class PPO(PolicyGradientAgent):
    """Several passes over each rollout, held near the old policy by clipping or by a penalty."""

    class Settings(PolicyGradientAgent.Settings):
        clip_range: Amount | None = setting(
            0.2, "how far an action's probability ratio may leave 1"
        )
        kl_target: Amount | None = setting(
            None, "penalise the KL from the old policy, with a weight that aims it at this"
        )

    settings: Settings

    def setup(self) -> None:
        super().setup()
        self.require(self.batch_rows > 1, "two rows or more in a minibatch, to compare advantages")
        self.penalty = Penalty() if self.settings.kl_target else None

    def update(self, batch: Experience, weight: Tensor) -> dict[str, Tensor]:
        distribution, value = self.actor_critic(batch.observation)
        log_ratio = distribution.log_prob(batch.action) - batch.log_prob
        ratio, kl = log_ratio.exp(), approximate_kl(log_ratio)
        advantage, clip_range = standardized(batch.advantage, weight), self.dials.clip_range

        metrics = {"kl": (weight * kl).sum()}
        if clip_range is None:
            losses = -ratio * advantage
        else:
            losses = clipped_surrogate(ratio, advantage, clip_range)
            metrics["clip_fraction"] = (weight * ((ratio - 1).abs() > clip_range)).sum()
        if self.penalty:
            losses = losses + self.penalty.weight * kl
        return self.descend(losses, distribution, value - batch.value_target, weight) | metrics

    def improve(self, experience: Experience, signals: Signals) -> Iterator[Metrics]:
        divergences = []
        for metrics in super().improve(experience, signals):
            divergences.append(metrics["kl"])
            yield metrics
        if self.penalty:
            last_epoch = fmean(divergences[-self.minibatches :])
            weight = self.penalty.adapt(last_epoch, self.dials.kl_target.item())
            signals.add("learn/kl_penalty", weight)
