"""One Gymnasium environment, which writes what it observes into a row of a batch."""

import struct
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import gymnasium
import numpy as np

from rlexp.core.actions import DiscreteActions
from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.core.state import State
from rlexp.core.steps import MASK, Observation
from rlexp.core.trees import Array
from rlexp.environments.global_streams import GlobalStreams, seed_global_streams
from rlexp.environments.journal import Journal
from rlexp.environments.layers import has_mask_key, layers
from rlexp.environments.recipe import Recipe
from rlexp.environments.snapshots import Snapshots
from rlexp.environments.tally import Reduction, Tally, number

# These draw only from generators of their own, so they are spared the cost of `GlobalStreams`.
_SELF_CONTAINED = ("gymnasium.", "ale_py.", "rlexp.")
# These may play their latest steps again alike, and still go on differently.
_KEEP_THEIR_WORLD = ("BipedalWalker", "CarRacing")
_OUTCOME = struct.Struct("d??")
_GYMNASIUM_API = (
    "Gymnasium's API has reset(self, *, seed=None, options=None) return (observation, info), and "
    "step return (observation, reward, terminated, truncated, info)."
)
MASK_ALWAYS = f"Give an {MASK} from reset and from every step, or set environment.masks=false."


class Copy:
    """Its methods change the global generators: call them within `keeping_global_streams`."""

    def __init__(self, recipe: Recipe, reductions: dict[str, Reduction], seed: int) -> None:
        self.recipe = recipe
        self.seed = seed  # of the constructor and of the reset that shows whether there are masks
        self.tally = Tally(reductions)
        self._build()

    def _build(self) -> None:
        streams = GlobalStreams()
        with streams:
            seed_global_streams(self.seed)
            self.env = self.recipe.make()
        self.time_limit = self.env.spec.max_episode_steps if self.env.spec else None
        modules = (type(layer).__module__ for layer in layers(self.env))
        self.uses_globals = not all(module.startswith(_SELF_CONTAINED) for module in modules)
        self.streams: AbstractContextManager = streams if self.uses_globals else nullcontext()
        self.snapshots = Snapshots((self.env, self.streams))
        try:
            self.spaces = _spaces(self.env, self._reset(self.seed)[1], self.recipe.masks)
        except BaseException:
            self.env.close()
            raise
        self.journal = Journal(self.snapshots)
        self._as_new = self._fingerprint()

    def renew(self) -> None:
        """Be as if just made. Only a copy that remembers earlier episodes is really made again."""
        if self.journal.leg.resets or self.journal.leg.steps:
            self._reset(self.seed)
            self.journal = Journal(self.snapshots)
            if self._fingerprint() != self._as_new:
                self.env.close()
                self._build()

    def begin(self, seed: int, batch: Observation, row: int) -> None:
        self.journal.before_reset(seed)
        self.tally.totals = {}
        self._write(*self._reset(seed), False, batch, row)

    def step(self, action: Array, batch: Observation, row: int) -> tuple[float, bool, bool]:
        self.journal.before_step(action)
        try:
            with self.streams:
                outcome = self.env.step(self.spaces.actions.unpack(action))
            observation, reward, terminated, truncated, info = outcome
        except ValueError as error:  # a wrapper may be the first to unpack the outcome
            if "(expected 5, got 4)" not in str(error):
                raise
            raise RlexpError(
                f"{self.recipe.id} returns four values from step, as the old gym API did. "
                + _GYMNASIUM_API
            ) from error
        result = number(reward, "reward"), bool(terminated), bool(truncated)
        self._write(observation, info or {}, result[1] or result[2], batch, row)
        self.journal.witness(_OUTCOME.pack(*result))
        if info and self.tally.reductions:
            self.tally.add(info)
        return result

    def state_dict(self) -> State:
        return {"journal": self.journal.state_dict(), "tally": self.tally.state_dict()}

    def restore(self, state: State) -> str | None:
        """Returns why that could not be done exactly, and is then as new."""
        reason = None
        try:
            self._play_again(state["journal"])
            if not self.journal.agrees_with(state["journal"]):
                reason = "its latest steps turn out differently when they are played again"
            elif type(self.env.unwrapped).__name__ in _KEEP_THEIR_WORLD:
                reason = "its Box2D world remembers earlier episodes"
        except Exception as error:  # half restored, an environment may fail in any way
            reason = f"playing its latest steps again raised {type(error).__name__}: {error}"
        if reason:
            with suppress(Exception):
                self.env.close()
            self._build()
        self.tally.load_state_dict(state["tally"])
        return reason

    def _play_again(self, journal: State) -> None:
        scratch, actions = self.spaces.blank_observation(1), self.spaces.actions
        for event in self.journal.rewind(journal, like=actions.decode(actions.blank(1))):
            if isinstance(event, int):
                self.begin(event, scratch, 0)
            else:
                self.step(event, scratch, 0)

    def _fingerprint(self) -> int:
        text, data = self.journal.leg.snapshot
        return hash((text, data.tobytes()))

    def _reset(self, seed: int) -> tuple[Any, dict[str, Any]]:
        try:
            with self.streams:
                if self.uses_globals:
                    seed_global_streams(seed)
                first = self.env.reset(seed=seed)
        except TypeError as error:
            if "reset() got an unexpected keyword" not in str(error):
                raise
            raise RlexpError(f"{error}. {_GYMNASIUM_API}") from error
        match first:
            case (observation, dict() | None as info):
                return observation, info or {}
        raise RlexpError(
            f"{self.recipe.id} returns no info from reset, as in the old gym API. {_GYMNASIUM_API}"
        )

    def _write(
        self, observation: Any, info: dict[str, Any], ended: bool, batch: Observation, row: int
    ) -> None:
        spaces, mask = self.spaces, info.get(MASK)
        spaces.write_observation(batch, row, observation)
        if spaces.masked:
            batch[MASK][row] = self._legal(mask, ended)
        elif mask is not None and self.recipe.masks and _is_discrete(spaces):
            raise RlexpError(f"An {MASK} came that the first reset did not give. {MASK_ALWAYS}")
        for values in batch.values():
            value = values[row]
            self.journal.witness(ascii(value).encode() if isinstance(value, str) else value)

    def _legal(self, mask: Any, ended: bool) -> Array | bool:
        """After an episode's end nothing need be legal, but a target needs some action."""
        actions = self.spaces.actions
        assert isinstance(actions, DiscreteActions)
        if mask is None and not ended:
            raise RlexpError(f"The {MASK} is missing in mid-episode. {MASK_ALWAYS}")
        if ended and (mask is None or not len(mask)):
            return True
        legal = actions.read_mask(mask)
        return True if ended and actions.dead_ends(legal[np.newaxis]).size else legal


def _is_discrete(spaces: Spaces) -> bool:
    return isinstance(spaces.actions, DiscreteActions)


def _spaces(env: gymnasium.Env, info: dict[str, Any], use_masks: bool) -> Spaces:
    observed: Any = env.observation_space
    spaces = Spaces(observed, env.action_space)
    if _is_discrete(spaces) and use_masks and info.get(MASK) is not None:
        if has_mask_key(observed) and len(observed) > 1:
            observed = gymnasium.spaces.Dict([item for item in observed.items() if item[0] != MASK])
        spaces = Spaces(observed, env.action_space, masked=True)
    spaces.blank_observation(0)  # refuses a space that is not supported
    return spaces
