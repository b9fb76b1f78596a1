"""Off-policy estimators: what a policy would earn, from another policy's episodes.

Arrays have a row a step, episode after episode, and `lengths` says how they divide. A `ratio` is
the policy's probability of the logged action over the behaviour's. A model gives the `logged`
action's worth and that of the policy's `own`.
"""

import math
from typing import NamedTuple

import numpy as np

from rlexp.core.trees import Array

DISCOUNTED = ("fqe", "sdr", "wis")  # so that under another agent.gamma they measure another thing
_RESAMPLES, _DRAWN_AT_ONCE = 1000, 100_000
_LEVELS = (0.025, 0.975)


class Estimate(NamedTuple):
    """One sum over episodes divided by another, so that episodes can be resampled."""

    totals: Array
    weights: Array

    @property
    def value(self) -> float:
        """NaN if no episode has any weight."""
        return float(self.totals.sum() / self.weights.sum()) if self.weights.any() else np.nan

    def interval(self, rng: np.random.Generator) -> tuple[float, float]:
        """The 95% percentile bootstrap interval. Fewer than two episodes with weight give NaN."""
        count = len(self.totals)
        if np.count_nonzero(self.weights) < 2:
            return np.nan, np.nan
        rounds = min(_RESAMPLES, math.ceil(_RESAMPLES * count / _DRAWN_AT_ONCE))
        shape = math.ceil(_RESAMPLES / rounds), count
        resamples = (rng.integers(count, size=shape) for _ in range(rounds))
        totals, weights = np.hstack([[part[drawn].sum(1) for part in self] for drawn in resamples])
        low, high = np.quantile(totals[weights > 0] / weights[weights > 0], _LEVELS)
        return float(low), float(high)


def inverse_propensity(reward: Array, ratio: Array, lengths: Array) -> Estimate:
    """One step's reward, in the logged states."""
    return _for_each_step(ratio * reward, lengths)


def direct_method(own: Array, lengths: Array) -> Estimate:
    """The same, by a model of rewards alone."""
    return _for_each_step(own, lengths)


def doubly_robust(
    reward: Array, ratio: Array, logged: Array, own: Array, lengths: Array
) -> Estimate:
    """The same, by that model with its errors weighed in (Dudík et al., 2011)."""
    return _for_each_step(own + ratio * (reward - logged), lengths)


def sequential_doubly_robust(
    reward: Array, ratio: Array, logged: Array, own: Array, lengths: Array, gamma: float
) -> Estimate:
    """An episode's discounted return, with a model of Q-values (Jiang and Li, 2016)."""
    values = _from_the_end(own + ratio * (reward - logged), gamma * ratio, lengths)
    return Estimate(values, np.ones(len(lengths)))


def weighted_importance_sampling(
    reward: Array, ratio: Array, lengths: Array, gamma: float
) -> Estimate:
    """The episodes' discounted returns, weighted by how much likelier the policy makes them."""
    weights = episode_weights(ratio, lengths)
    return Estimate(weights * discounted_returns(reward, lengths, gamma), weights)


def first_values(own: Array, lengths: Array) -> Estimate:
    """With fitted Q-values, this is fitted Q evaluation of the discounted return."""
    return Estimate(own[_starts(lengths)], np.ones(len(lengths)))


def discounted_returns(reward: Array, lengths: Array, gamma: float) -> Array:
    return _from_the_end(reward, np.full(len(reward), gamma), lengths)


def episode_weights(ratio: Array, lengths: Array) -> Array:
    """The products of their ratios, scaled so that the largest is 1: they would overflow."""
    with np.errstate(divide="ignore"):
        logs = np.add.reduceat(np.log(ratio), _starts(lengths))
    return np.exp(logs - logs.max()) if np.isfinite(logs.max()) else np.zeros(len(lengths))


def effective_size(weights: Array) -> float:
    """How many unweighted samples these are worth (Kish)."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def _starts(lengths: Array) -> Array:
    return lengths.cumsum() - lengths


def _for_each_step(values: Array, lengths: Array) -> Estimate:
    return Estimate(np.add.reduceat(values, _starts(lengths), dtype=float), lengths)


def _from_the_end(gain: Array, carried: Array, lengths: Array) -> Array:
    """Each episode's first value, where a step's is its gain plus `carried` times the next."""
    values, starts = np.zeros(len(lengths)), _starts(lengths)
    for step in reversed(range(lengths.max())):
        running = lengths > step
        rows = starts[running] + step
        values[running] = gain[rows] + carried[rows] * values[running]
    return values
