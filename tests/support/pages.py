"""Following a page of the docs as its reader would.

A code block right under a line such as `presets/mine.yaml`: is that file. Any other sh or python
block is run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.runs import ROOT
from tests.support.working_folder import write

_BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n+)?^```(\w*)\n(.*?)^```$", re.M | re.S)
_RUNNERS = {"sh": ["bash", "-ec"], "python": ["python", "-c"]}


class Block(NamedTuple):
    file: str
    language: str
    text: str


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))]


def write_files(page, folder):
    for block in blocks(page):
        if block.file:
            write(folder / block.file, block.text)


def follow(page, folder):
    """Write the page's files and run its commands, in order."""
    for block in blocks(page):
        if block.file:
            write(folder / block.file, block.text)
        elif block.language in _RUNNERS:
            run([*_RUNNERS[block.language], block.text], folder)


def run(command, folder, programs=Path(sys.executable).parent):
    """As in a new shell with the `programs` of a virtual environment. Returns what it printed."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout
