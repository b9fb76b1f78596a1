"""Sweeps through submitit: its local executor, and its Slurm one with stand-ins for Slurm."""

import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.support.clusters import SWEEP, assert_as_if_unbroken, comes_true, job, prepare
from tests.support.runs import command
from tests.support.working_folder import write

pytestmark = pytest.mark.full
LOCAL = [*SWEEP, "hydra/launcher=submitit_local"]
# Just enough of Slurm's commands: sbatch runs the script, again for as long as it is requeued.
SLURM = {
    "sbatch": """
        cp "$1" job$$.sh
        export SLURM_JOB_ID=$$ SLURM_NTASKS=1 SLURM_PROCID=0
        (
            bash job$$.sh
            while rm requeue$$; do bash job$$.sh; done
            echo "$$|COMPLETED" >> ended
        ) >> slurm.log 2>&1 &
        echo "Submitted batch job $$"
    """,
    "srun": 'while [[ $1 != *python* ]]; do shift; done; exec "$@"',
    "scontrol": '[ "$1" = requeue ] && touch "requeue$2"',
    "sacct": 'echo "JobID|State"; cat ended 2> /dev/null; true',
}


def test_a_preempted_job_resumes_in_place_and_failures_leave_it_alone(cli):
    seeds = prepare("SIGKILL", "raise", "SIGTERM\nSIGTERM SIGUSR2")
    status, _, err = cli(*LOCAL, seeds)
    assert status == 1
    assert "has not produced any output" in job(0).read_result().error
    assert "failed: RuntimeError: the trap" in err
    assert "stopped" not in err
    assert_as_if_unbroken(cli, 2, starts=3)
    logs = "".join(path.read_text() for path in Path("sweep/.submitit").glob("*/*.out"))
    assert logs.count("Requeued job") == 1


def test_ctrl_c_saves_the_jobs_and_resuming_uses_the_launcher_again(cli, here):
    start = partial(subprocess.Popen, start_new_session=True)
    with command(*LOCAL, prepare("wait"), cwd=here, start=start) as sweep:
        assert comes_true(lambda: Path("waiting").exists() or sweep.poll())
        os.killpg(sweep.pid, signal.SIGINT)
        assert sweep.wait() == 130, sweep.stderr.read()
    assert job(0).read_result().status == "interrupted"
    assert cli("resume", "sweep").status == 0
    assert len(list(Path("sweep/.submitit").glob("*/*.out"))) == 2
    assert_as_if_unbroken(cli, 0, starts=2)


def test_a_job_outlives_a_killed_sweep_and_hands_over_to_its_resumption(cli, here):
    with command(*LOCAL, prepare("wait"), cwd=here, start=subprocess.Popen) as sweep:
        assert comes_true(lambda: Path("waiting").exists() or sweep.poll())
        sweep.kill()
    assert cli("resume", "sweep").status == 0
    assert_as_if_unbroken(cli, 0, starts=2)


def test_slurm_gets_the_settings_and_requeues_a_job_at_its_time_limit(cli, here, monkeypatch):
    for name, script in SLURM.items():
        write(f"slurm/{name}", f"#!/bin/bash\n{script}\n")
        Path("slurm", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(here / "slurm"), prepend=os.pathsep)
    # With so short a limit, submitit takes any signal for the end of the job's time.
    settings = ["partition=gpu", "timeout_min=5", "cpus_per_task=3"]
    launcher = ["hydra/launcher=submitit_slurm", *(f"hydra.launcher.{each}" for each in settings)]
    wide = ["agent.hidden=[256,256]", "agent.batch_size=64"]
    status, _, err = cli(*SWEEP, prepare("SIGUSR2"), *launcher, *wide)
    assert status == 0, err
    (script,) = here.glob("job*.sh")
    for option in "--partition=gpu", "--time=5", "--cpus-per-task=3":
        assert f"#SBATCH {option}\n" in script.read_text()
    assert [start["threads"] for start in job(0).read_history()] == [3, 3]
