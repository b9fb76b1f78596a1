"""Home world (Narasimhan et al., 2015), and any world that is described like it."""

from pathlib import Path

import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Count, setting
from rlexp.core.steps import Observation
from rlexp.core.trees import Array
from rlexp.domains.text.games import TextGame
from rlexp.domains.text.world_file import DIRECTIONS, GO, read_world
from rlexp.environments.base import Outcome
from rlexp.environments.draws import Draws

_WIN, _STEP, _UNAVAILABLE = 1.0, -0.01, -0.1
_STEPS_A_QUEST = 20


class Home(TextGame):
    """Read what you need, go to the room that has it, and give the command that meets it."""

    class Settings(TextGame.Settings):
        world: str | None = setting(None, "a YAML file with a world of your own")
        layout: list[list[str | None]] | None = setting(
            None, "rows of rooms, north first, in place of the world's map"
        )
        quests: Count = setting(1, "in a row, each for another need and with 20 steps more", gt=0)

    saved = ("rooms", "needs", "denied", "done")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        path = Path(settings.world or Path(__file__).with_suffix(".yaml")).expanduser()
        self.world = world = read_world(path, settings.layout)
        if settings.quests > len(world.needs):
            raise RlexpError(
                f"environment.quests={settings.quests}, but the world has {len(world.needs)} needs."
            )
        commands = [(GO, way) for way in DIRECTIONS] + [(n.verb, n.thing) for n in world.needs]
        self.offer(commands, len(world.longest_text), masked=False)
        self.rules = ascii(world).encode()
        self.own_time_limit = _STEPS_A_QUEST * settings.quests

        # A place is a room with a command, as one number.
        self.winning = np.array([self._place(n.room, n.verb, n.thing) for n in world.needs])
        self.leads_to = {
            place: need.room for place, need in zip(self.winning.tolist(), world.needs, strict=True)
        } | {
            self._place(room, GO, direction): other
            for room, doors in enumerate(world.doors)
            for direction, other in doors.items()
        }
        self.draws = Draws(self.copies)
        self.rooms, self.done = np.zeros((2, self.copies), np.int64)
        self.needs, self.denied = np.zeros((2, self.copies, settings.quests), np.int64)

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        draws, count, quests = self.draws, len(self.world.needs), self.settings.quests
        draws.seed(copies, seeds)
        self.rooms[copies], self.done[copies] = draws.integers(copies, len(self.world.doors)), 0
        self.needs[copies] = needs = draws.uniform(copies, count).argsort()[:, :quests]
        self.denied[copies] = (needs + 1 + draws.integers(copies, count - 1, quests)) % count
        return self._observe(copies)

    def advance(self, actions: Array) -> Outcome:
        copies = np.arange(self.copies)
        places = np.ravel_multi_index((self.rooms, *actions.T), self._shape)
        reached = np.array([self.leads_to.get(place, -1) for place in places.tolist()])
        won = places == self.winning[self.needs[copies, self.done]]
        self.rooms, self.done = np.where(reached < 0, self.rooms, reached), self.done + won
        reward = np.where(won, _WIN, np.where(reached < 0, _UNAVAILABLE, _STEP))
        return self._observe(copies), reward, self.done == self.settings.quests, np.zeros_like(won)

    def measures(self, copy: int) -> dict[str, float]:
        """The share of the episode's quests that it completed."""
        return {"success": float(self.done[copy] / self.settings.quests)}

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.world.doors), len(self.verbs), len(self.objects)

    def _place(self, room: int, verb: str, thing: str) -> int:
        command = self.verbs.index(verb), self.objects.index(thing)
        return int(np.ravel_multi_index((room, *command), self._shape))

    def _observe(self, copies: Array) -> Observation:
        quests, texts = np.minimum(self.done[copies], self.settings.quests - 1), []
        for copy, quest, share in zip(copies, quests, self.draws.uniform(copies), strict=True):
            descriptions = self.world.descriptions[self.rooms[copy]]
            said = self.world.quest(self.needs[copy, quest], self.denied[copy, quest])
            texts.append(f"{descriptions[int(share * len(descriptions))]} {said}")
        return self.as_observation(texts)
