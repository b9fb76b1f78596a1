import numpy as np

from rlexp.core.context import Context
from rlexp.core.state import State
from rlexp.core.steps import Transition
from rlexp.core.trees import concatenate, take
from rlexp.memories.base import Memory
from rlexp.memories.packed import PackedEpisodes


class RolloutMemory(Memory):
    """Holds the latest steps of every copy until the agent takes them."""

    def __init__(self, settings: Memory.Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.copies = context.copies
        self.steps: list[Transition] = []

    def __len__(self) -> int:
        return len(self.steps) * self.copies

    def add(self, transition: Transition) -> None:
        self.steps.append(transition)

    def cut_episodes(self) -> None:
        if self.steps:
            self.steps[-1] = self.steps[-1]._replace(truncated=np.ones(self.copies, bool))

    def take(self) -> PackedEpisodes:
        """Empty the memory."""
        steps, self.steps = self.steps, []
        return PackedEpisodes(concatenate(steps), self.copies)

    def state_dict(self) -> State:
        return concatenate(self.steps)._asdict() if self.steps else {}

    def load_state_dict(self, state: State) -> None:
        steps = np.arange(len(state.get("reward", ()))).reshape(-1, self.copies)
        self.steps = [take(Transition(**state), rows) for rows in steps]
