"""A group of copies in a Ray actor, which may be on another machine."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlexp.core.errors import RlexpError
from rlexp.core.ray_cluster import connect
from rlexp.environments import messages
from rlexp.environments.group import Group

_SECONDS_TO_CLOSE = 3


class RayActor:
    def __init__(self, name: str) -> None:
        self.name = f"The Ray actor with {name}"
        self.ray = connect()
        # It reserves no core, or the actors for tests would wait for ever behind those that train.
        remote = self.ray.remote(scheduling_strategy="SPREAD")(_Served)
        path = [str(entry) for entry in sys.path]
        self.actor = remote.remote(Path.cwd(), path, messages.floating_point_mode())

    def ask(self, method: str, *arguments: Any) -> None:
        self._pending = self.actor.reply.remote(messages.question(method, arguments))

    def answer(self) -> Any:
        try:
            message = self.ray.get(self._pending)
        except self.ray.exceptions.RayError as error:
            raise RlexpError(f"{self.name} died. {error}") from None
        return messages.read_reply(message, self.name)

    def close(self) -> None:
        with suppress(self.ray.exceptions.RayError):  # it is dead, or stuck in a step
            self.ray.get(self.actor.close.remote(), timeout=_SECONDS_TO_CLOSE)
        self.ray.kill(self.actor)


class _Served:
    def __init__(self, folder: Path, path: list[str], floating_point_mode: bytes) -> None:
        with suppress(OSError):  # its machine may not have the folder
            os.chdir(folder)
        sys.path += [entry for entry in path if entry not in sys.path]
        messages.set_floating_point_mode(floating_point_mode)
        self.group = Group()

    def reply(self, message: bytes) -> bytes:
        return messages.reply(self.group, message)

    def close(self) -> None:
        self.group.close()
