"""Games of Microsoft's TextWorld, played through its own package."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import field_validator

from rlexp.core.errors import RlexpError
from rlexp.core.extras import import_extra
from rlexp.core.settings import Count, setting
from rlexp.core.state import State
from rlexp.core.steps import MASK, Observation
from rlexp.core.streams import Purpose
from rlexp.core.text import MOST_WORDS
from rlexp.core.trees import Array
from rlexp.domains.text.games import TextGame
from rlexp.environments.base import Outcome
from rlexp.learning.compiler import cache_folder

_TIME_LIMIT = 50
_SHOWN = "objective", "description", "inventory"
_GENERATED_BY = "rooms", "objects", "quest_length", "game_seed"


class TextWorld(TextGame):
    """It shows the objective, the room, the inventory and what was just examined.

    A command's object is all that follows its verb, such as "key from chest". The mask allows the
    verbs and the objects of the commands that the game would accept; other pairings pass the turn.
    """

    class Settings(TextGame.Settings):
        games: list[str] = setting(
            [], "`.z8` files from tw-make, which the episodes play in turn; else one is generated"
        )
        rooms: Count = setting(5, "in the generated game", gt=0, le=100)
        objects: Count = setting(10, "in it, at the least", ge=0, le=100)
        quest_length: Count = setting(4, "the commands that win it", gt=0, le=100)
        game_seed: Count = setting(0, "picks it; the run's seed does not", ge=0, lt=2**32)

        @field_validator("games", mode="before")
        @classmethod
        def _one_or_many(cls, games: Any) -> Any:
            return [games] if isinstance(games, str) else games

        @property
        def most_test_copies(self) -> int:
            return 1  # copies are stepped one by one, so more would save nothing

    saved = ("playing", "commands")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.textworld = import_extra("textworld", "Cannot play TextWorld")
        recipe = settings.model_dump(include=set(_GENERATED_BY))
        if settings.games and recipe != self.Settings().model_dump(include=set(_GENERATED_BY)):
            raise RlexpError(f"With environment.games, leave out {', '.join(_GENERATED_BY)}.")
        self.files = [Path(game).expanduser() for game in settings.games]
        self.files = self.files or [self._generate(**recipe)]
        commands = {command for file in self.files for command in self._commands_of(file)}
        self.offer(_split(commands), MOST_WORDS, masked=True)
        self.rules = ascii(sorted(commands)).encode()
        self.own_time_limit = _TIME_LIMIT

        self.playing = np.full(self.copies, -1)  # which game
        self.commands: list[list[str]] = [[] for _ in range(self.copies)]  # of each episode so far
        self.players: list[Any] = [None] * self.copies
        self.states: list[Any] = [None] * self.copies

    def begin(self, copies: Array, seeds: list[int]) -> Observation:
        for copy in copies.tolist():
            self._start_game(copy, self.numbers[copy] % len(self.files))
        return self._observe(copies)

    def advance(self, actions: Array) -> Outcome:
        before = np.array([state["score"] for state in self.states], float)
        for copy, action in enumerate(actions):
            self._type(copy, self.spaces.actions.spell(action))
        reward = np.array([state["score"] for state in self.states]) - before
        over = np.array([state["won"] or state["lost"] for state in self.states], bool)
        return self._observe(np.arange(self.copies)), reward, over, np.zeros_like(over)

    def measures(self, copy: int) -> dict[str, float]:
        return {"success": float(self.states[copy]["won"])}

    def test_episodes(self, purpose: Purpose, asked: int) -> int:
        return math.ceil(asked / len(self.files)) * len(self.files)

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        episodes = list(zip(self.playing.tolist(), self.commands, strict=True))
        self.playing[:] = -1
        for copy, (game, typed) in enumerate(episodes):
            self._start_game(copy, game)
            for command in typed:
                self._type(copy, command)

    def close(self) -> None:
        for player in filter(None, self.players):
            player.close()

    def _start_game(self, copy: int, game: int) -> None:
        if game != self.playing[copy]:
            if self.players[copy]:
                self.players[copy].close()
            asked = dict.fromkeys([*_SHOWN, "admissible_commands", "score", "won", "lost"], True)
            infos = self.textworld.EnvInfos(**asked)
            self.players[copy] = self.textworld.start(str(self.files[game]), infos)
            self.players[copy].seed(1)
        self.playing[copy], self.commands[copy] = game, []
        self.states[copy] = self.players[copy].reset()

    def _type(self, copy: int, command: str) -> None:
        # Most pairings make no sense, and the game would take milliseconds to say so.
        if command in self.states[copy]["admissible_commands"]:
            self.commands[copy].append(command)
            self.states[copy] = self.players[copy].step(command)[0]

    def _observe(self, copies: Array) -> Observation:
        texts, masks = [], []
        for copy in copies.tolist():
            state = self.states[copy]
            # Other replies only repeat what the room and the inventory show.
            examined = "".join(self.commands[copy][-1:]).startswith("examine ")
            shown = [state[key] or "" for key in (*_SHOWN, *["feedback"] * examined)]
            texts.append(" ".join(" ".join(shown).split()))
            accepted = _split(state["admissible_commands"])
            verbs, objects = {verb for verb, _ in accepted}, {rest for _, rest in accepted}
            legal = [verb in verbs for verb in self.verbs] + [o in objects for o in self.objects]
            masks.append(legal if accepted else [True] * len(legal))
        return self.as_observation(texts) | {MASK: np.array(masks)}

    def _commands_of(self, file: Path) -> list[str]:
        about = file.with_suffix(".json")
        if file.suffix != ".z8" or not (file.is_file() and about.is_file()):
            raise RlexpError(
                f"environment.games: {file} should be a .z8 file from tw-make, with its .json "
                "file beside it."
            )
        story = file.read_bytes()  # the interpreter would end the process
        if story[:1] != b"\x08" or not 64 <= 8 * int.from_bytes(story[26:28]) <= len(story):
            raise RlexpError(f"{file} is cut off, or is no story file.")
        try:
            return self.textworld.Game.load(str(about)).possible_admissible_commands
        except Exception as error:  # a damaged file fails in many ways
            raise RlexpError(f"{about} does not describe a TextWorld game: {error}") from None

    def _generate(self, rooms: int, objects: int, quest_length: int, game_seed: int) -> Path:
        """Compiling a game takes seconds, so it is kept."""
        name = f"{self.textworld.__version__}_{rooms}_{objects}_{quest_length}_{game_seed}"
        folder = cache_folder() / "textworld" / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.exists():
                options = self.textworld.GameOptions()
                options.nb_rooms, options.nb_objects = rooms, objects
                options.quest_length, options.seeds = quest_length, game_seed
                options.path = str(Path(scratch, "made", "game.z8"))
                try:
                    self.textworld.make(options)
                except Exception as error:  # it has a class for each way to fail
                    raise RlexpError(
                        f"TextWorld cannot make this game: {str(error).rstrip('.')}. Try more "
                        "rooms or objects, a shorter quest or another environment.game_seed."
                    ) from None
                Path(scratch, "made").rename(folder)
        return folder / "game.z8"


def _split(commands: Any) -> list[tuple[str, str]]:
    """Verbs and objects. Commands without one, look and inventory, would show nothing new."""
    return [(verb, rest) for verb, _, rest in (c.partition(" ") for c in commands) if rest]
