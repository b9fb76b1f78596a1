"""The adapter at which Gymnasium's conventions end."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, Part, setting
from rlexp.core.state import State
from rlexp.core.steps import Observation
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.core.trees import Array, concatenate
from rlexp.environments.base import Environment, Outcome
from rlexp.environments.group import Host, InProcess, common
from rlexp.environments.ray_actors import RayActor
from rlexp.environments.recipe import Recipe
from rlexp.environments.tally import Reduction
from rlexp.environments.workers import Worker

log = logging.getLogger(__name__)
_EPISODES_TO_AWAIT_KEYS = 20


class GymEnvironment(Environment):
    """Any Gymnasium environment, by its id."""

    class Settings(Environment.Settings):
        id: str = setting(..., "a registered id, or your own as module:Id-v0 or module:ClassName")
        kwargs: dict[str, Any] = setting({}, "arguments for gymnasium.make")
        wrappers: list[Part] = setting([], "Gymnasium wrappers, innermost first, each a _target_")
        masks: bool = setting(True, "keep to the legal actions, if the environment gives them")
        info_keys: dict[str, Reduction] = setting(
            {}, "info entries to log: a list, for their last values, or {key: last, mean or sum}"
        )
        workers: Count = setting(
            0, "processes that share the copies; 0 steps them in this one", True, ge=0, le=1024
        )
        workers_on: Literal["local", "ray"] = setting(
            "local", "ray makes the workers actors, on the cluster at RAY_ADDRESS if set", True
        )

        @field_validator("info_keys", mode="before")
        @classmethod
        def _last_by_default(cls, keys: Any) -> Any:
            keys = dict.fromkeys(map(str, keys), "last") if isinstance(keys, list) else keys
            if not isinstance(keys, dict):
                raise ValueError("should be a list of keys, or {key: last, mean or sum}")
            if keys.keys() & {"return", "length"}:
                raise ValueError("cannot hold return or length, which every episode measures")
            return keys

        @property
        def most_test_copies(self) -> int:
            return 16

    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        recipe = Recipe(
            settings.id, settings.kwargs, settings.wrappers, settings.max_steps, settings.masks
        )
        shares = np.array_split(range(self.copies), min(settings.workers, self.copies) or 1)
        self.spans = [slice(int(share[0]), int(share[-1]) + 1) for share in shares]
        self.homes = [(host, place) for host, s in enumerate(shares) for place in range(len(s))]
        # A constructor that draws from the global generators follows the run's seed through these.
        seeds = np.random.randint(2**31, size=self.copies).tolist()
        with ExitStack() as cleanup:
            self.hosts = [cleanup.enter_context(closing(self._host(span))) for span in self.spans]
            built = self._ask("build", [(recipe, settings.info_keys, seeds[s]) for s in self.spans])
            self.spaces = common([spaces for spaces, _ in built])
            self.own_time_limit = built[0][1]
            self._cleanup = cleanup.pop_all()
        self._awaiting_keys = False

    def _host(self, span: slice) -> Host:
        if not self.settings.workers:
            return InProcess()
        worker = RayActor if self.settings.workers_on == "ray" else Worker
        return worker(f"copies {span.start} to {span.stop - 1} of {self.settings.id}")

    def reset(self, seeds: EpisodeSeeds, cap: int | None = None) -> None:
        # No checkpoint holds a test environment, so no test may depend on the tests before it.
        self._ask_all("renew")
        training = seeds.purpose is Purpose.TRAINING
        self._awaiting_keys = training and bool(self.settings.info_keys)
        if training and self.settings.workers_on == "ray" and not self.settings.workers:
            log.warning("environment.workers_on=ray has no effect without environment.workers.")
        super().reset(seeds, cap)

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        requests: dict[int, tuple[list[int], list[int]]] = {}
        for copy, seed in zip(copies.tolist(), seeds, strict=True):
            host, place = self.homes[copy]
            places, their_seeds = requests.setdefault(host, ([], []))
            places.append(place)
            their_seeds.append(seed)
        return _joined(self._ask("begin", requests.values(), hosts=requests))

    def advance(self, actions: Array) -> Outcome:
        return _joined(self._ask("advance", [(actions[span],) for span in self.spans]))

    def measures(self, copy: int) -> dict[str, float]:
        if not self.settings.info_keys:
            return {}
        if self.numbers[copy] >= _EPISODES_TO_AWAIT_KEYS:
            self._note_absent_keys()
        host, place = self.homes[copy]
        return self._ask("measures", [(place,)], hosts=[host])[0]

    def may_measure(self, name: str) -> bool:
        return name in ("return", "length", *self.settings.info_keys)

    def render(self) -> Array:
        """The first copy's picture, as bytes shaped [height, width, 3]."""
        (frame,) = self._ask("render", [()], hosts=[0])
        if frame is None:
            raise RlexpError(
                f"{self.settings.id} gives no picture. It needs kwargs.render_mode=rgb_array, "
                "and a render method that returns one."
            )
        frame = np.asarray(frame)[..., :3]
        is_fraction = frame.dtype.kind == "f" and frame.max() <= 1
        return (frame * 255 if is_fraction else frame).astype(np.uint8)

    def judge(self, achieved: Array, desired: Array) -> tuple[Array, Array | None]:
        """For a batch of goals: the rewards, and which rows end an episode if that is known."""
        return self._ask("judge", [(achieved, desired)], hosts=[0])[0]

    def state_dict(self) -> State:
        copies = [state for states in self._ask_all("states") for state in states]
        return super().state_dict() | {"copies": copies}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        reasons = self._ask("restore", [(state["copies"][span],) for span in self.spans])
        self.inexact = next((reason for each in reasons for reason in each if reason), None)
        if self.inexact:
            self.restart()

    def close(self) -> None:
        with self._cleanup:
            if self._awaiting_keys and (self.numbers >= self.copies).any():
                self._note_absent_keys()

    def _note_absent_keys(self) -> None:
        if not self._awaiting_keys:
            return
        self._awaiting_keys = False
        offered = set().union(*self._ask_all("offered_keys"))
        if absent := [key for key in self.settings.info_keys if key not in offered]:
            log.warning(
                f"environment.info_keys: {', '.join(absent)} has not appeared in info, "
                f"which has had {', '.join(sorted(offered)) or 'no keys'}."
            )

    def _ask(
        self, method: str, arguments: Iterable[tuple], hosts: Iterable[int] | None = None
    ) -> list[Any]:
        """Call a method of several hosts' groups at once, each with its own arguments."""
        asked = self.hosts if hosts is None else [self.hosts[host] for host in hosts]
        try:
            for host, theirs in zip(asked, arguments, strict=True):
                host.ask(method, *theirs)
            return [host.answer() for host in asked]
        except BaseException:
            self._awaiting_keys = False  # answers may be outstanding, so `close` must not ask
            raise

    def _ask_all(self, method: str) -> list[Any]:
        return self._ask(method, [()] * len(self.hosts))


def _joined(answers: list[Any]) -> Any:
    return answers[0] if len(answers) == 1 else concatenate(answers)
