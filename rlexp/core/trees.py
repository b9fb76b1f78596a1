"""Arrays nested in dicts and tuples."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tree = Any


def leaves(tree: Tree) -> list[Any]:
    if isinstance(tree, dict):
        tree = tree.values()
    elif not isinstance(tree, tuple):
        return [tree]
    found = []
    for branch in tree:
        if isinstance(branch, np.ndarray):
            found.append(branch)
        else:
            found += leaves(branch)
    return found


def map_leaves(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply `function` to the matching leaves of trees of one structure."""
    if isinstance(tree, dict):
        return {
            key: map_leaves(function, branch, *[other[key] for other in others])
            for key, branch in tree.items()
        }
    if isinstance(tree, tuple):
        mapped = [map_leaves(function, *branches) for branches in zip(tree, *others, strict=True)]
        return type(tree)(*mapped) if hasattr(tree, "_fields") else tuple(mapped)
    return function(tree, *others)


def take(tree: Tree, rows: Array | int) -> Tree:
    return map_leaves(lambda leaf: leaf.take(rows, axis=0), tree)


def split(tree: Tree, rows: int) -> list[Tree]:
    """Views of at most this many rows each."""
    spans = (slice(start, start + rows) for start in range(0, len(leaves(tree)[0]), rows))
    return [map_leaves(itemgetter(span), tree) for span in spans]


def stack(trees: Sequence[Tree]) -> Tree:
    return map_leaves(lambda *parts: np.array(parts), *trees)


def concatenate(trees: Sequence[Tree]) -> Tree:
    return map_leaves(lambda *parts: np.concatenate(parts), *trees)
