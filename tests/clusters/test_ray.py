"""Ray may probe the network when it starts, so its tests run where there is only loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.runs import ROOT

pytestmark = pytest.mark.full
# With process numbers of its own, nothing outlives the test either.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
ISOLATED = [*UNSHARE, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]


@pytest.mark.parametrize("group", ["TestActors", "TestSweeps"])
def test_on_a_local_ray_cluster(group, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs a network namespace: unshare, and ip from iproute2")
    tests = f"{Path(__file__).with_name('on_ray.py')}::{group}"
    with tempfile.TemporaryDirectory() as short_enough_for_sockets:
        subprocess.run(
            [*ISOLATED, sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/in", tests],
            cwd=ROOT,
            env=os.environ | {"RAY_TMPDIR": short_enough_for_sockets, "RAY_ADDRESS": ""},
            check=True,
            timeout=900,
        )
