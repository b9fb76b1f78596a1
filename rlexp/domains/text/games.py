"""What text games share: a text to read, and commands of a verb and an object."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np
from gymnasium.spaces import Text

from rlexp.core.spaces import Spaces
from rlexp.core.state import State, check_unchanged
from rlexp.core.steps import Observation
from rlexp.core.text import Commands
from rlexp.environments.base import Environment


class TextGame(Environment):
    rules: bytes  # change if the game does

    def offer(self, commands: Iterable[tuple[str, str]], length: int, masked: bool) -> None:
        """Any verb of these commands goes with any of their objects."""
        self.verbs, self.objects = (sorted(set(part)) for part in zip(*commands, strict=True))
        self.spaces = Spaces(Text(length), Commands([self.verbs, self.objects]), masked)

    def state_dict(self) -> State:
        return super().state_dict() | {"checksum": crc32(self.rules)}

    def load_state_dict(self, state: State) -> None:
        check_unchanged(state, crc32(self.rules), "The game's file has")
        super().load_state_dict(state)

    @staticmethod
    def as_observation(texts: Sequence[str]) -> Observation:
        return {"observation": np.array(texts, object)}
