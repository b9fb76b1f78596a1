from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor

from rlexp.core import settings
from rlexp.core.context import Context
from rlexp.core.state import Stateful
from rlexp.core.trees import Tree


class Exploration(Stateful, ABC):
    """Randomness is drawn in `noise` and used in `choose`, which is compiled with the policy."""

    class Settings(settings.Settings):
        pass

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings = settings
        self.actions = context.spaces.actions
        self.copies = context.copies
        self.rng = context.rng("exploration")

    @abstractmethod
    def noise(self, progress: float) -> Tree:
        """Arrays of fixed shape, for one step of every copy."""

    @abstractmethod
    def choose(self, distribution: Any, noise: Tree) -> Tensor: ...
