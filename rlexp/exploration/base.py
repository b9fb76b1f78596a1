from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor

from rlexp.core import settings
from rlexp.core.actions import DiscreteActions
from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.schedules import Amount
from rlexp.core.settings import setting
from rlexp.core.state import Stateful
from rlexp.core.steps import Transition
from rlexp.core.trees import Tree


class Exploration(Stateful, ABC):
    """Randomness is drawn in `noise` and used in `choose`, which is compiled with the policy."""

    class Settings(settings.Settings):
        novelty: Amount = setting(
            0.0, "the weight of a reward for novel observations (random network distillation)"
        )

    layer_noise = 0.0  # the deviation that the policy's layers start with

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings = settings
        self.actions = context.spaces.actions
        self.copies = context.copies
        self.rng = context.rng("exploration")
        self.seeks_novelty = any(weight for _, weight in settings.novelty.points)

    def prepare(self, distribution: Any) -> None:
        """See an example of what the policy gives, and refuse it if it won't do."""

    def noise(self, progress: float) -> Tree:
        """Arrays of fixed shape, for one step of every copy."""
        return ()

    @abstractmethod
    def choose(self, distribution: Any, noise: Tree) -> Tensor: ...

    def observe(self, transition: Transition) -> None:
        """Hear of each training step, and so of the episodes that end."""

    def require(self, condition: bool, need: str) -> None:
        if not condition:
            raise RlexpError(f"{type(self).__name__} exploration needs {need}.")

    def require_actions(self, discrete: bool) -> None:
        kind, instead = (
            ("discrete", "additive_noise") if discrete else ("continuous", "epsilon_greedy")
        )
        self.require(
            isinstance(self.actions, DiscreteActions) == discrete,
            f"{kind} actions, not {self.actions.space}. Try exploration={instead}",
        )
