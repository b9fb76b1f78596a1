"""Returns and advantages. Time runs along the first axis."""

import numpy as np

from rlexp.core.trees import Array


def discounted_sums(values: Array, discounts: Array) -> Array:
    """sums[t] = values[t] + discounts[t] * sums[t + 1], with nothing after the last step."""
    sums = values.copy()
    for t in range(len(sums) - 2, -1, -1):
        sums[t] += discounts[t] * sums[t + 1]
    return sums


def generalized_advantages(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminated: Array,
    truncated: Array,
    gamma: float,
    gae_lambda: float,
) -> Array:
    """GAE. Only a termination drops the next value, but either ending stops the sum."""
    errors = rewards + gamma * np.where(terminated, 0, next_values) - values
    return discounted_sums(errors, gamma * gae_lambda * ~(terminated | truncated))


def explained_variance(predictions: Array, targets: Array) -> float:
    variance = targets.var()
    return float(1 - (targets - predictions).var() / variance) if variance > 0 else 0.0
