"""A policy's best action with noise of a known law, which is what importance weights need."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from rlexp.core.actions import Actions, ContinuousActions, DiscreteActions
from rlexp.core.errors import RlexpError
from rlexp.core.trees import Array


@dataclass(frozen=True)
class RandomChoice:
    """With the chance `amount`, any legal action."""

    actions: DiscreteActions
    amount: float

    def sample(self, best: Array, mask: Array | None, rng: np.random.Generator) -> Array:
        explores = rng.random((len(best), 1)) < self.amount
        return np.where(explores, self.actions.random(rng, len(best), mask), best)

    def probability(self, action: Array, best: Array, mask: Array | None) -> Array:
        actions = self.actions
        legal = actions.sizes if mask is None else np.add.reduceat(mask, actions.starts, 1, int)
        return (1 - self.amount) * (action == best).all(-1) + self.amount / legal.prod(-1, float)


@dataclass(frozen=True)
class TruncatedGaussian:
    """Of the deviation `amount`. Clipping would pile probability up on the bounds, where there
    would then be no density.
    """

    actions: ContinuousActions
    amount: float

    def sample(self, best: Array, mask: Array | None, rng: np.random.Generator) -> Array:
        best, below, above = self._cut(best)
        return (best + self.amount * ndtri(rng.uniform(below, above))).astype(np.float32)

    def probability(self, action: Array, best: Array, mask: Array | None) -> Array:
        """The density, in the environment's units."""
        best, below, above = self._cut(best)
        scale = self.actions.scale
        bell = np.exp(-(((action - best) / self.amount) ** 2) / 2) / np.sqrt(2 * np.pi)
        by_part = bell / (self.amount * (above - below))
        return (by_part[:, scale > 0] / scale[scale > 0]).prod(-1)

    def _cut(self, best: Array) -> tuple[Array, Array, Array]:
        """The mean, and the Gaussian's mass below each of the bounds."""
        actions = self.actions
        low, high = (
            np.where(actions.bounded, side, bound - actions.centre)
            for side, bound in ((-1, actions.low), (1, actions.high))
        )
        best = best.clip(low, high)
        return best, ndtr((low - best) / self.amount), ndtr((high - best) / self.amount)


Noise = RandomChoice | TruncatedGaussian


def noise_for(actions: Actions, amount: float) -> Noise:
    if isinstance(actions, DiscreteActions):
        return RandomChoice(actions, amount)
    assert isinstance(actions, ContinuousActions)
    if not amount:
        raise RlexpError("Continuous actions have no density without noise, so explore above 0.")
    return TruncatedGaussian(actions, amount)
