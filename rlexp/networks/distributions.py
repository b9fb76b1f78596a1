"""What a policy gives for an observation. Sampling takes its noise as an argument."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

# Finite, because -inf would make the entropy and its gradient NaN.
_ILLEGAL = -1e30
_HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2


class Distribution(Protocol):
    def mode(self) -> Tensor: ...

    def sample(self, noise: Tensor) -> Tensor: ...


@dataclass
class Choices:
    """A score, a logit or a Q-value, for each choice of each part: [rows, parts, choices]."""

    scores: Tensor
    legal: Tensor | None = None

    def mode(self) -> Tensor:
        return self._best(self.scores)

    def sample(self, noise: Tensor) -> Tensor:
        return self._best(self.scores + noise)

    def sample_uniformly(self, noise: Tensor) -> Tensor:
        return self._best(noise)

    def score(self, action: Tensor) -> Tensor:
        return _pick(self.scores, action)

    def log_prob(self, action: Tensor) -> Tensor:
        return _pick(self._log_probs, action).sum(-1)

    def entropy(self) -> Tensor:
        return -(self._log_probs.exp() * self._log_probs).sum((-2, -1))

    @cached_property
    def _log_probs(self) -> Tensor:
        return self._masked(self.scores).log_softmax(-1)

    def _best(self, scores: Tensor) -> Tensor:
        return self._masked(scores).argmax(-1)

    def _masked(self, scores: Tensor) -> Tensor:
        return scores if self.legal is None else torch.where(self.legal, scores, _ILLEGAL)


def _pick(values: Tensor, index: Tensor) -> Tensor:
    # Unlike `gather`, this fuses with its neighbours in the backward pass.
    chosen = index.unsqueeze(-1) == torch.arange(values.shape[-1], device=index.device)
    return torch.where(chosen, values, 0).sum(-1)


@dataclass
class Gaussian:
    mean: Tensor
    log_std: Tensor

    def mode(self) -> Tensor:
        return self.mean

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + self.log_std.exp() * noise

    def log_prob(self, action: Tensor) -> Tensor:
        return self.log_prob_of_noise((action - self.mean) / self.log_std.exp())

    def log_prob_of_noise(self, noise: Tensor) -> Tensor:
        return -(noise.square() / 2 + self.log_std + _HALF_LOG_TWO_PI).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + 0.5 + _HALF_LOG_TWO_PI).expand_as(self.mean).sum(-1)


@dataclass
class Squashed:
    """A Gaussian passed through tanh."""

    gaussian: Gaussian

    def mode(self) -> Tensor:
        return self.gaussian.mode().tanh()

    def sample(self, noise: Tensor) -> Tensor:
        return self.gaussian.sample(noise).tanh()

    def sample_with_log_prob(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        raw = self.gaussian.sample(noise)
        # log(1 - tanh²), in a form that stays finite where tanh saturates.
        log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))
        return raw.tanh(), self.gaussian.log_prob_of_noise(noise) - log_slope.sum(-1)
