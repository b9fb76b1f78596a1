"""Independent random streams, all derived from the run's seed."""

import zlib
from enum import IntEnum

import numpy as np


def random_stream(seed: int, name: str) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(name.encode()),))
    return np.random.default_rng(sequence)


class Purpose(IntEnum):
    """What episodes are played for. No two purposes share a seed, in any run."""

    TRAINING = 0
    SELECTION = 1  # the periodic tests that choose the best policy
    FINAL_TEST = 2
    EVALUATION = 3


class EpisodeSeeds:
    """A seed for each episode number, so that an episode is the same whichever copy plays it."""

    # Seeds stay below 2**31 because many environments pass them to 32-bit generators.
    _PER_PURPOSE = 2**31 // len(Purpose)

    def __init__(self, seed: int, purpose: Purpose) -> None:
        self.purpose = purpose
        rng = random_stream(seed, purpose.name)
        self._offset, stride = rng.integers(self._PER_PURPOSE, size=2).tolist()
        self._stride = stride | 1  # an odd stride visits every seed before it repeats one

    def __getitem__(self, episode: int) -> int:
        place = (self._offset + episode * self._stride) % self._PER_PURPOSE
        return place * len(Purpose) + self.purpose
