"""Returns and advantages over packed episodes: step by step, with the longest episodes first.

`batch_sizes` says how many episodes reach each step.
"""

from rlexp.core.trees import Array


def discounted_sums(values: Array, discount: float, batch_sizes: Array) -> Array:
    """Each value plus the discounted later ones of its episode. Of rewards, the reward-to-go."""
    sums = values.copy()
    starts, sizes = (batch_sizes.cumsum() - batch_sizes).tolist(), batch_sizes.tolist()
    for step in range(len(sizes) - 1, 0, -1):
        before, now, size = starts[step - 1], starts[step], sizes[step]
        sums[before : before + size] += discount * sums[now : now + size]
    return sums


def generalized_advantages(
    rewards: Array,
    values: Array,
    next_values: Array,
    gamma: float,
    gae_lambda: float,
    batch_sizes: Array,
) -> Array:
    """GAE: discounted sums of the one-step targets' errors. After a termination, values are 0."""
    return discounted_sums(rewards + gamma * next_values - values, gamma * gae_lambda, batch_sizes)


def explained_variance(predictions: Array, targets: Array) -> float:
    variance = targets.var()
    return float(1 - (targets - predictions).var() / variance) if variance > 0 else 0.0
