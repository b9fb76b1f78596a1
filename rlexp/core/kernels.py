from collections.abc import Callable
from functools import cache, wraps
from typing import Any


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba's `njit`, imported at the first call: runs that make none save half a second."""

    @cache
    def compiled() -> Callable[..., Any]:
        from numba import njit

        return njit(cache=True)(function)

    return wraps(function)(lambda *arguments: compiled()(*arguments))
