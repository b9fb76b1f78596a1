import itertools
import os

import pytest
import torch
from hypothesis import settings

import rlexp

settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _build_cache(tmp_path_factory):
    """One cache for the whole test run, apart from the user's own, unless they name one."""
    root = tmp_path_factory.getbasetemp()
    shared = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    os.environ.setdefault("RLEXP_CACHE", str(shared / "cache"))


@pytest.fixture
def train(tmp_path):
    """Runs a short, eager training in this process. Later overrides win over earlier ones."""
    folders = (tmp_path / f"run{number}" for number in itertools.count())

    def run(*overrides, preset=None, callbacks=()):
        small = ["schedule=quick", "backend=eager", "threads=1", f"hydra.run.dir={next(folders)}"]
        return rlexp.train(preset, [*small, *overrides], callbacks, quiet=True)

    return run
