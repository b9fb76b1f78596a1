"""A user's own folder, and the command run in this process."""

import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from rlexp.cli.main import main
from tests.support.runs import SMALL_AGENTS

QUICK = ["schedule=quick", "backend=eager", "threads=1"]
TINY_PPO = ["environment=cartpole", *SMALL_AGENTS["ppo"], *QUICK, "schedule.train=200"]
PICKS = "defaults:\n  - override /environment: cartpole\n  - override /agent: ppo\n  - _self_\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder. Modules imported from it are forgotten afterwards."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


@pytest.fixture
def cli(here, capsys):
    def run(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def contents(folder):
    """Every file under a folder, to show that none was touched."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
