"""Actions on the agent's scale: one row of indices, or of numbers in [-1, 1], for any space."""

import math
from abc import ABC, abstractmethod
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from gymnasium import spaces as gym

from rlexp.core.errors import RlexpError
from rlexp.core.space_tree import assemble, choices, leaf_spaces
from rlexp.core.text import Commands
from rlexp.core.trees import Array

# Environments often write "no bound" as the largest float32, or as some other huge number.
_UNBOUNDED = 1e9


class Actions(ABC):
    dtype: type
    outputs: int  # how many numbers a network gives to choose an action

    def __init__(self, space: gym.Space) -> None:
        self.space = space
        self.leaves = [leaf for _, leaf in leaf_spaces(space, "action")]
        ends = [0, *accumulate(math.prod(leaf.shape or ()) for leaf in self.leaves)]
        self.spans = [slice(*span) for span in pairwise(ends)]
        self.parts = ends[-1]

    def blank(self, rows: int) -> Array:
        return np.zeros((rows, self.parts), self.dtype)

    @abstractmethod
    def noise(self, rng: np.random.Generator, *rows: int) -> Array:
        """The randomness that a policy needs to sample this many actions."""

    @abstractmethod
    def random(self, rng: np.random.Generator, rows: int, mask: Array | None) -> Array: ...

    @abstractmethod
    def decode(self, actions: Array, xp: Any = np) -> Array:
        """The same rows in the environment's units. An export passes torch as the library `xp`."""

    def as_vector(self, actions: Array, xp: Any = np) -> Array:
        """In a form that a network can take in: `outputs` numbers along the last axis."""
        return actions

    def unpack(self, decoded: Array) -> Any:
        """One decoded row as a member of the action space."""
        if self.leaves[0] is self.space:  # the usual case, which runs for every copy and step
            return _member(self.space, decoded)
        pairs = zip(self.leaves, self.spans, strict=True)
        return assemble(self.space, (_member(leaf, decoded[span]) for leaf, span in pairs))

    def spell(self, member: Any) -> str:
        return self.space.spell(member) if isinstance(self.space, Commands) else str(member)

    def read_mask(self, mask: Any) -> Array:
        raise RlexpError(f"Action masks need discrete actions, not {self.space}.")


def _member(leaf: gym.Space, values: Array) -> Any:
    if isinstance(leaf, gym.Discrete):
        return int(values.item())
    return values.astype(leaf.dtype).reshape(leaf.shape or ())


class DiscreteActions(Actions):
    """A choice in each part. A mask lists the parts' choices end to end."""

    dtype = np.int64

    def __init__(self, space: gym.Space) -> None:
        super().__init__(space)
        self.first, self.sizes = map(np.concatenate, zip(*map(choices, self.leaves), strict=True))
        self._shifted = bool(self.first.any())
        self.outputs = int(self.sizes.sum())
        self.starts = self.sizes.cumsum() - self.sizes
        self.widest = int(self.sizes.max())
        # Parts of unequal size are padded to a [parts, widest] grid.
        self.exists = np.arange(self.widest) < self.sizes[:, None]
        self.grid = np.where(self.exists, self.starts[:, None] + np.arange(self.widest), 0)

    def noise(self, rng: np.random.Generator, *rows: int) -> Array:
        return rng.gumbel(size=(*rows, self.parts, self.widest)).astype(np.float32)

    def random(self, rng: np.random.Generator, rows: int, mask: Array | None) -> Array:
        legal = self.exists if mask is None else mask[:, self.grid] & self.exists
        return np.where(legal, self.noise(rng, rows), -np.inf).argmax(-1)

    def decode(self, actions: Array, xp: Any = np) -> Array:
        return actions + self.first if self._shifted else actions

    def as_vector(self, actions: Array, xp: Any = np) -> Array:
        chosen = (actions + xp.asarray(self.starts))[..., None] == xp.arange(self.outputs)
        return xp.asarray(chosen.any(-2), dtype=xp.float32)

    def read_mask(self, mask: Any) -> Array:
        flat = np.hstack(mask) if isinstance(mask, tuple | list) else np.ravel(mask)
        if flat.size != self.outputs:
            raise RlexpError(
                f"The action mask has {flat.size} entries, but {self.space} needs {self.outputs}."
            )
        return flat.astype(bool)

    def dead_ends(self, mask: Array) -> Array:
        """The rows in which some part has no legal choice."""
        return np.flatnonzero(~np.logical_or.reduceat(mask, self.starts, axis=1).all(axis=1))


class ContinuousActions(Actions):
    """Bounded parts run from -1 to 1; the others keep their own units."""

    dtype = np.float32

    def __init__(self, space: gym.Space) -> None:
        super().__init__(space)
        self.outputs = self.parts
        boxes = [leaf for leaf in self.leaves if isinstance(leaf, gym.Box)]
        self.low = np.concatenate([box.low.ravel() for box in boxes], dtype=np.float64)
        self.high = np.concatenate([box.high.ravel() for box in boxes], dtype=np.float64)
        self.whole = np.concatenate(
            [np.full(box.low.size, box.low.dtype.kind != "f") for box in boxes]
        )
        self.bounded = (self.low > -_UNBOUNDED) & (self.high < _UNBOUNDED)
        low, high = np.where(self.bounded, self.low, -1), np.where(self.bounded, self.high, 1)
        self.scale = (high - low) / 2
        self.centre = ((high + low) / 2).clip(self.low, self.high)
        self._rounds = bool(self.whole.any())

    def noise(self, rng: np.random.Generator, *rows: int) -> Array:
        return rng.standard_normal((*rows, self.parts), np.float32)

    def random(self, rng: np.random.Generator, rows: int, mask: Array | None) -> Array:
        return rng.uniform(-1, 1, (rows, self.parts)).astype(np.float32)

    def decode(self, actions: Array, xp: Any = np) -> Array:
        decoded = xp.minimum(xp.maximum(actions * self.scale + self.centre, self.low), self.high)
        return xp.where(self.whole, decoded.round(), decoded) if self._rounds else decoded
