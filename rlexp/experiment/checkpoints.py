"""Checkpoint files: written atomically, and holding only what `weights_only=True` accepts."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch

from rlexp.core.errors import RlexpError
from rlexp.core.settings import TARGET
from rlexp.core.state import State
from rlexp.networks.policy import Policy

FORMAT = 1
_ARRAY = "__numpy__"
# Larger arrays are left mapped from the file, so that loading a replay does not hold it twice.
_MOST_BYTES_COPIED = 1 << 26


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that is either whole or, if anything fails, as it was before."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, RuntimeError) as error:  # torch turns a failed write into a RuntimeError
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        raise RlexpError(f"Cannot write {path}: {cause}.") from None
    finally:
        partial.unlink(missing_ok=True)


def save(path: Path, contents: State) -> None:
    encoded = _encode({"format": FORMAT, **contents}, "")
    with replacing(path) as file:
        torch.save(encoded, file)


def load(path: Path) -> State:
    if not path.is_file():
        raise RlexpError(f"There is no checkpoint {path}.")
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        version = contents["format"]
    except Exception:  # a damaged archive fails in many ways
        raise RlexpError(f"{path} is cut off, damaged or not an rlexp checkpoint.") from None
    if version != FORMAT:
        raise RlexpError(f"{path} has format {version}, but this rlexp reads {FORMAT}. Upgrade it.")
    return _decode(contents)


def _encode(value: Any, place: str) -> Any:
    match value:
        case np.ndarray():
            return {_ARRAY: torch.from_numpy(np.require(value, requirements=["C", "W"]))}
        case np.generic():
            return value.item()
        case dict():
            return {_encode(k, place): _encode(v, f"{place}.{k}") for k, v in value.items()}
        case list() | tuple():
            items = [_encode(item, place) for item in value]
            return items if isinstance(value, list) else tuple(items)
        case torch.Tensor():
            return value.detach()
        case Enum():
            return value.value
        case None | int() | float() | str():
            return value
    raise RlexpError(f"A checkpoint cannot hold the {type(value).__name__} at {place[1:]}.")


def _decode(value: Any) -> Any:
    if isinstance(value, dict) and _ARRAY in value:
        array = value[_ARRAY].numpy()
        return array if array.nbytes > _MOST_BYTES_COPIED else array.copy()
    if isinstance(value, dict):
        return {key: _decode(item) for key, item in value.items()}
    return type(value)(map(_decode, value)) if isinstance(value, list | tuple) else value


def locate(path: str | Path) -> Path:
    """A checkpoint file itself, or a run folder's best one (its last, before any test)."""
    path = Path(path).expanduser()
    if not path.is_dir():
        return path
    for name in "checkpoints/best.pt", "checkpoints/last.pt":
        if (path / name).exists():
            return path / name
    raise RlexpError(f"{path} holds no checkpoint. Give the folder of one run.")


def load_policy(path: str | Path, trust: bool = False) -> Policy:
    """The policy of a run folder (its best) or of one checkpoint file, on the CPU.

    A checkpoint may name a network of your own. Its module must be imported already, unless you
    `trust` the file to choose what is imported.
    """
    saved = load(locate(path))["policy"]
    if not trust:
        for name in _targets(saved["config"]):
            _check_harmless(name)
    try:
        with torch.random.fork_rng(devices=[]):
            policy = Policy.from_config(saved["config"])
        policy.load_state_dict(saved["weights"])
    except (ValueError, RuntimeError) as error:
        raise RlexpError(f"Cannot rebuild the policy of {path}: {error}") from None
    return policy


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        if TARGET in config:
            yield str(config[TARGET])
        config = list(config.values())
    if isinstance(config, list | tuple):
        for value in config:
            yield from _targets(value)


def _check_harmless(name: str) -> None:
    """Refuse what would import a new module, or call anything but a network's constructor."""
    module, _, attribute = name.rpartition(".")
    if module.startswith("rlexp.networks.") and find_spec(module):
        import_module(module)
    if module not in sys.modules:
        raise RlexpError(f"The policy needs {name}. Import {module} first, or pass trust=True.")
    target = vars(sys.modules[module]).get(attribute)
    if not (isinstance(target, type) and issubclass(target, torch.nn.Module)):
        raise RlexpError(f"The policy calls {name}, which is no torch module. Pass trust=True.")
