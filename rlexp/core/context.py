from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
    facts: Any = None  # what else it tells an agent that is made for it
    scope: str = ""  # where an agent stands inside another, such as "lower/upper/"

    def rng(self, name: str) -> np.random.Generator:
        return random_stream(self.seed, self.scope + name)
