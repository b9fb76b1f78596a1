"""A real TensorBoard server on this machine, and what a folder's event files hold."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def events(folder):
    keep_all = {"images": 0, "histograms": 0, "tensors": 0, "scalars": 0}
    return EventAccumulator(str(folder), size_guidance=keep_all).Reload()


class Board:
    def __init__(self, url):
        self.url = url

    def get(self, route, **query):
        """None until the server has loaded what is asked for."""
        try:
            address = f"{self.url}data/{route}?{urlencode(query)}"
            with build_opener(ProxyHandler({})).open(address, timeout=30) as answer:
                return json.load(answer)
        except HTTPError:
            return None

    def curve(self, run, tag):
        points = self.get("plugin/scalars/scalars", run=run, tag=tag) or []
        return [(step, value) for _, step, value in points]


def settled(read, wanted, seconds=30):
    """What `read` gives, once that is `wanted` or the time is up."""
    deadline = time.monotonic() + seconds
    while (found := read()) != wanted and time.monotonic() < deadline:
        time.sleep(0.3)
    return found


@contextmanager
def serving(folder, fast=True):
    """`fast` picks between TensorBoard's two loaders."""
    program = Path(sys.executable).with_name("tensorboard")
    options = f"--host=127.0.0.1 --port=0 --reload_interval=1 --load_fast={str(fast).lower()}"
    command = [program, f"--logdir={folder}", *options.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            urls = (re.search(r"TensorBoard \S+ at (http://\S+)", line) for line in server.stderr)
            yield Board(next(filter(None, urls))[1])
        finally:
            server.terminate()
