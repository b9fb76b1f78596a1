"""What text games share: a text to read, and commands of a verb and an object."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import MultiDiscrete, Text

from rlexp.core.spaces import Spaces
from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.environments.base import Environment


class TextGame(Environment):
    def offer(
        self, verbs: Sequence[str], objects: Sequence[str], length: int, masked: bool
    ) -> None:
        self.verbs, self.objects = list(verbs), list(objects)
        self.spaces = Spaces(Text(length), MultiDiscrete([len(verbs), len(objects)]), masked)

    def describe(self, action: Array) -> str:
        return f"{self.verbs[action[0]]} {self.objects[action[1]]}"

    @staticmethod
    def as_observation(texts: Sequence[str]) -> Observation:
        return {"observation": np.array(texts, object)}
