"""Minibatches that are gathered together, and learned from one at a time."""

from collections.abc import Callable

from rlexp.core.state import Stateful
from rlexp.core.trees import Array, Tree, leaves


class Prefetch(Stateful):
    """Those that wait are saved, so that it changes nothing when a run is tested or stopped."""

    saved = ("waiting",)

    def __init__(self, example: Tree, at_once: int) -> None:
        self.shapes = [array.shape for array in leaves(example)]
        self.at_once = at_once
        self.waiting: list[tuple[Array, ...]] = []

    def take(self, gather: Callable[[int], Tree]) -> tuple[Array, ...]:
        """One minibatch's arrays. `gather` gives so many, along a new first axis."""
        # Those from a checkpoint do not fit if the run was resumed with another batch size.
        if not self.waiting or [array.shape for array in self.waiting[-1]] != self.shapes:
            self.waiting = list(zip(*leaves(gather(self.at_once)), strict=True))
        return self.waiting.pop()
