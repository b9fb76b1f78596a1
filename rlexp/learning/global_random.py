"""The global generators of Python, NumPy and torch.

rlexp's own parts have streams of their own, but users' environments and networks often use these.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from rlexp.core.state import State
from rlexp.core.streams import random_stream


class GlobalRandom:
    def state_dict(self) -> State:
        return {
            "python": random.getstate(),
            "numpy": np.random.get_state(legacy=False),
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
        }

    def load_state_dict(self, state: State) -> None:
        random.setstate(state["python"])
        np.random.set_state(state["numpy"])
        torch.set_rng_state(state["torch"])
        if state["cuda"] is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(state["cuda"])

    @contextmanager
    def seeded(self, seed: int, name: str) -> Iterator[None]:
        """Seed them for a while, and then put them back as they were."""
        before = self.state_dict()
        seeds = random_stream(seed, name).integers(2**32, size=3).tolist()
        random.seed(seeds[0])
        np.random.seed(seeds[1])
        torch.default_generator.manual_seed(seeds[2])
        torch.cuda.manual_seed(seeds[2])
        try:
            yield
        finally:
            self.load_state_dict(before)
