"""Pages as headless Chromium shows them."""

import os
import shutil
import subprocess
from tempfile import TemporaryDirectory

_QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-3d-apis",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
]


def open_page(url, screenshot=None, size=(1200, 900), wait_ms=5000):
    """The page's HTML once its scripts have had `wait_ms` of virtual time, and a PNG of it."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "This test needs chromium on the PATH."
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [
            *_QUIET,
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # root cannot have one
            *([f"--screenshot={screenshot}"] if screenshot else []),
            f"--user-data-dir={profile}",
            f"--window-size={size[0]},{size[1]}",
            f"--virtual-time-budget={wait_ms}",
            "--dump-dom",
        ]
        done = subprocess.run(
            [chromium, *options, url], capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0, done.stderr
    return done.stdout
