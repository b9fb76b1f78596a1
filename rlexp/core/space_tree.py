"""Walks over Gymnasium's nested spaces."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces as gym

from rlexp.core.errors import RlexpError
from rlexp.core.text import Commands
from rlexp.core.trees import Array

Path = tuple[Any, ...]


def leaf_spaces(space: gym.Space, role: str, path: Path = ()) -> Iterator[tuple[Path, gym.Space]]:
    if isinstance(space, gym.Dict | gym.Tuple) and len(space):
        for key, branch in space.items() if isinstance(space, gym.Dict) else enumerate(space):
            yield from leaf_spaces(branch, role, (*path, key))
    elif isinstance(space, gym.Box | gym.Discrete | gym.MultiDiscrete | gym.MultiBinary) or (
        isinstance(space, gym.Text) and role == "observation"
    ):
        yield path, space
    else:
        raise RlexpError(
            f"The {role} space holds a {type(space).__name__} space, which is not supported. Use "
            "Box, Discrete, MultiDiscrete, MultiBinary or, for observations, Text: alone or in a "
            "non-empty Dict or Tuple."
        )


def map_spaces(change: Callable[[gym.Space], gym.Space], space: gym.Space) -> gym.Space:
    """The same nesting around changed leaves."""
    if isinstance(space, gym.Dict):
        return gym.Dict([(key, map_spaces(change, branch)) for key, branch in space.items()])
    if isinstance(space, gym.Tuple):
        return gym.Tuple(map_spaces(change, branch) for branch in space)
    return change(space)


def assemble(space: gym.Space, values: Iterator[Any]) -> Any:
    """A member of `space` from the values of its leaves, in the order of `leaf_spaces`."""
    if isinstance(space, gym.Dict):
        return {key: assemble(branch, values) for key, branch in space.items()}
    if isinstance(space, gym.Tuple):
        return tuple(assemble(branch, values) for branch in space)
    return next(values)


def choices(space: gym.Space) -> tuple[Array, Array]:
    """The first value and the number of values of each part of a discrete leaf."""
    if isinstance(space, gym.MultiBinary):
        first, sizes = np.zeros(space.shape), np.full(space.shape, 2)
    else:
        assert isinstance(space, gym.Discrete | gym.MultiDiscrete)
        first, sizes = space.start, space.n if isinstance(space, gym.Discrete) else space.nvec
    return np.ravel(first).astype(np.int64), np.ravel(sizes).astype(np.int64)


def describe(space: gym.Space) -> tuple[str, dict[str, Any]]:
    """The space as plain data: its class and the arguments that make it."""
    match space:
        case gym.Dict():
            return "Dict", {"spaces": [(key, describe(branch)) for key, branch in space.items()]}
        case gym.Tuple():
            return "Tuple", {"spaces": [describe(branch) for branch in space]}
        case gym.MultiBinary():
            return "MultiBinary", {"n": space.n}
        case Commands():
            return "Commands", {"phrases": space.phrases}
        case gym.Text():
            lengths = {"min_length": space.min_length, "max_length": space.max_length}
            return "Text", lengths | {"charset": space.characters}
        case gym.Discrete():
            kind, arguments = "Discrete", {"n": space.n, "start": space.start}
        case gym.MultiDiscrete():
            kind, arguments = "MultiDiscrete", {"nvec": space.nvec, "start": space.start}
        case _:
            assert isinstance(space, gym.Box)
            kind, arguments = "Box", {"low": space.low, "high": space.high}
    return kind, {**arguments, "dtype": str(space.dtype)}


def rebuild(description: tuple[str, dict[str, Any]]) -> gym.Space:
    kind, arguments = description
    if kind == "Dict":
        return gym.Dict([(key, rebuild(branch)) for key, branch in arguments["spaces"]])
    if kind == "Tuple":
        return gym.Tuple(map(rebuild, arguments["spaces"]))
    leaves = (gym.Box, gym.Discrete, gym.MultiDiscrete, gym.MultiBinary, gym.Text, Commands)
    return {leaf.__name__: leaf for leaf in leaves}[kind](**arguments)
