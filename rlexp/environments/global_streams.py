"""Each copy's own `np.random` and `random`.

Many environments draw from these. With a state for each copy, an episode depends on its seed
alone, whichever copies and processes play beside it, and it can be played again.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator


class GlobalStreams:
    def __init__(self) -> None:
        self.numpy = np.random.MT19937(0)
        self.python = random.getstate()

    def __enter__(self) -> None:
        """Only within `keeping_global_streams`, which undoes this once for many copies."""
        set_bit_generator(self.numpy)
        random.setstate(self.python)

    def __exit__(self, *_: object) -> None:
        self.python = random.getstate()


def seed_global_streams(seed: int) -> None:
    seed += 2**31  # apart from any generator that the environment makes from the same seed
    np.random.seed(seed)
    random.seed(seed)


@contextmanager
def keeping_global_streams() -> Iterator[None]:
    numpy, python = get_bit_generator(), random.getstate()
    try:
        yield
    finally:
        set_bit_generator(numpy)
        random.setstate(python)
