"""The state that a checkpoint needs, gathered from an object's attributes."""

from collections import Counter, defaultdict, deque
from typing import Any, ClassVar

import numpy as np

from rlexp.core.errors import RlexpError

State = dict[str, Any]


class Stateful:
    """Saves each attribute that is a random generator or has a `state_dict`, and those named in
    `saved` by the class or its bases. The state shares memory with the object: write it at once.
    """

    saved: ClassVar[tuple[str, ...]] = ()
    borrowed: ClassVar[tuple[str, ...]] = ()  # attributes that another part saves

    def state_dict(self) -> State:
        return {name: _capture(getattr(self, name)) for name in self._state_names()}

    def load_state_dict(self, state: State) -> None:
        for name in self._state_names():
            current = getattr(self, name)
            if isinstance(current, np.random.Generator):
                current.bit_generator.state = state[name]
            elif hasattr(current, "load_state_dict"):
                # A part with nothing to save may be newer than the checkpoint.
                current.load_state_dict(state.get(name, {}))
            else:
                setattr(self, name, _like(current, state[name]))

    def _state_names(self) -> list[str]:
        named = {name for base in type(self).__mro__ for name in vars(base).get("saved", ())}
        own = (each for each in vars(self).items() if each[0] not in self.borrowed)
        return [name for name, value in own if name in named or self.owns(value)]

    def owns(self, attribute: Any) -> bool:
        """Whether an attribute is saved without being named."""
        return isinstance(attribute, np.random.Generator) or hasattr(attribute, "state_dict")


def check_unchanged(state: State, checksum: object, source: object) -> None:
    """For a part that saves a `checksum` in place of the files that it was made from."""
    if state["checksum"] != checksum:
        raise RlexpError(
            f"{source} changed since the run began, so it cannot go on. Undo that, or start a new "
            "run with init_from=RUN."
        )


def _capture(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, deque | set):
        return list(value)
    return value.state_dict() if hasattr(value, "state_dict") else value


def _like(current: Any, saved: Any) -> Any:
    """Checkpoints know only lists and dicts, so give other containers their type back."""
    match current:
        case deque():
            return deque(saved, current.maxlen)
        case set():
            return set(saved)
        case defaultdict():
            return defaultdict(current.default_factory, saved)
        case Counter():
            return Counter(saved)
    return saved
