from dataclasses import dataclass

import numpy as np

from rlexp.core.spaces import Spaces
from rlexp.core.streams import random_stream


@dataclass(frozen=True)
class Context:
    """What an agent and its parts know of the run."""

    spaces: Spaces
    copies: int
    seed: int

    def rng(self, name: str) -> np.random.Generator:
        return random_stream(self.seed, name)
