"""A real TensorBoard server on this machine, and what a folder's event files hold."""

import html
import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support.browser import open_page

_open = build_opener(ProxyHandler({})).open
# TensorBoard draws inside shadow roots, which Chromium leaves out of the HTML that it prints.
_LIST_ELEMENTS = b"""<script>setTimeout(() => {
  const within = root => [...root.querySelectorAll("*")].flatMap(
    each => [each, ...(each.shadowRoot ? within(each.shadowRoot) : [])]);
  const shown = within(document).filter(each => each.getClientRects().length).map(each => ({
    ...Object.fromEntries([...each.attributes].map(({name, value}) => [name, value])),
    element: each.localName,
    text: each.childElementCount ? "" : each.textContent.trim(),
  }));
  document.head.appendChild(document.createElement("output")).textContent = JSON.stringify(shown);
}, 20000)</script>"""


def events(folder):
    keep_all = {"images": 0, "histograms": 0, "tensors": 0, "scalars": 0}
    return EventAccumulator(str(folder), size_guidance=keep_all).Reload()


class Board:
    def __init__(self, url):
        self.url = url

    def get(self, route, **query):
        """None until the server has loaded what is asked for."""
        try:
            with _open(f"{self.url}data/{route}?{urlencode(query)}", timeout=30) as answer:
                return json.load(answer)
        except HTTPError:
            return None

    def curve(self, run, tag):
        points = self.get("plugin/scalars/scalars", run=run, tag=tag) or []
        return [(step, value) for _, step, value in points]

    def look(self, dashboard, screenshot):
        """The elements that a browser lays out: their attributes, `element` and `text`."""
        with ThreadingHTTPServer(("127.0.0.1", 0), _Relay) as relay:
            relay.board = self.url
            Thread(target=relay.serve_forever).start()
            try:
                address = f"http://127.0.0.1:{relay.server_port}/#{dashboard}"
                page = open_page(address, screenshot, (1500, 950), wait_ms=25_000)
            finally:
                relay.shutdown()
        return json.loads(html.unescape(re.search("<output>(.*?)</output>", page)[1]))


class _Relay(BaseHTTPRequestHandler):
    """Passes requests on to the board, and adds the listing script to its page."""

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        kind = {"Content-Type": self.headers.get("Content-Type", "")}
        try:
            answer = _open(Request(self.server.board + self.path[1:], sent, kind), timeout=30)
        except HTTPError as error:
            answer = error
        with answer:
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(answer.read() + _LIST_ELEMENTS * (self.path == "/"))

    do_POST = do_GET

    def log_message(self, *_):
        pass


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
