"""Random numbers for a batch of episodes, each from its own seed."""

import numpy as np

from rlexp.core.kernels import kernel
from rlexp.core.state import Stateful
from rlexp.core.trees import Array

_STRIDE, _FIRST_MIX, _SECOND_MIX = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


class Draws(Stateful):
    """SplitMix64 for each copy. A NumPy generator each would cost more than a short episode."""

    saved = ("counters",)

    def __init__(self, copies: int) -> None:
        self.counters = np.zeros(copies, np.int64)

    def seed(self, copies: Array, seeds: list[int]) -> None:
        self.counters[copies] = seeds

    def uniform(self, copies: Array, *shape: int) -> Array:
        """Between 0 and 1, and never either."""
        numbers = np.empty((len(copies), *shape))
        _fill(self.counters.view(np.uint64), copies, numbers.reshape(len(copies), -1))
        return numbers

    def integers(self, copies: Array, below: int, *shape: int) -> Array:
        return (self.uniform(copies, *shape) * below).astype(np.int64)

    def normal(self, copies: Array, *shape: int) -> Array:
        radius = np.sqrt(-2 * np.log(self.uniform(copies, *shape)))
        return radius * np.cos(2 * np.pi * self.uniform(copies, *shape))


@kernel
def _fill(counters: Array, copies: Array, numbers: Array) -> None:
    for row, copy in enumerate(copies):
        for column in range(numbers.shape[1]):
            counters[copy] += np.uint64(_STRIDE)
            bits = counters[copy]
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(_FIRST_MIX)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(_SECOND_MIX)
            bits ^= bits >> np.uint64(31)
            numbers[row, column] = ((bits >> np.uint64(12)) + 0.5) / 2**52
