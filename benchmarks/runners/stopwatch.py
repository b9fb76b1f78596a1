"""A clock that stands still while torch or JAX, or NumPy beneath them, is being imported.

It reads as if they had come first, so the order of a library's own imports cannot flatter it.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from time import perf_counter
from types import ModuleType
from typing import Any

NOTES_FILE = "notes.json"
FRAMEWORKS = ("torch", "jax", "numpy")

notes: dict[str, Any] = {}  # what the process reports


class Clock:
    def __init__(self) -> None:
        self.began = perf_counter()

    @property
    def seconds(self) -> float:
        return perf_counter() - self.began

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pauses may be nested."""
        seconds = self.seconds
        try:
            yield
        finally:
            self.began = perf_counter() - seconds


clock = Clock()


class _PausingFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in FRAMEWORKS else None
        if spec:
            execute = spec.loader.exec_module

            def execute_paused(module: ModuleType) -> None:
                with clock.paused():
                    execute(module)

            spec.loader.exec_module = execute_paused
        return spec


@contextmanager
def running() -> Iterator[None]:
    sys.meta_path.insert(0, _PausingFinder)
    try:
        yield
    finally:
        notes["after_import_seconds"] = clock.seconds
        with open(NOTES_FILE, "w") as file:  # noqa: PTH123 (importing pathlib would be timed)
            json.dump(notes, file)
