"""What this machine has to offer."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


@cache
def installed_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Importing torch and numba makes a million lasting objects. Sweeping them over and over would
    add about half a second.
    """
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
