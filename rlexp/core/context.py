from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlexp.core.spaces import Spaces
from rlexp.core.streams import random_stream
from rlexp.core.trees import Array

# From rows of achieved and desired goals to rewards, and terminations if it knows them.
Judge = Callable[[Array, Array], tuple[Array, Array | None]]


@dataclass(frozen=True)
class Context:
    """What an agent and its parts know of the run."""

    spaces: Spaces
    copies: int
    seed: int
    judge: Judge | None = None  # the environment's

    def rng(self, name: str) -> np.random.Generator:
        return random_stream(self.seed, name)
