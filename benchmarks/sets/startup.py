"""rlexp's fixed costs: starting, building, logging, and memory over a long run."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from benchmarks import table
from benchmarks.algorithms import DQN
from benchmarks.jobs import Job, Plan, rlexp_arguments, rlexp_job
from benchmarks.measure import MAXRSS_BYTES
from benchmarks.rows import CARTPOLE, Row
from benchmarks.sets import sizes
from benchmarks.table import Check, Timed, under_limit

LONG_RUN, MEMORY_READINGS = 10_000_000, 10
# Many copies and few updates, so that they are soon over. The replay is full at the first reading.
_MANY_COPIES = sizes.ROWS["ppo_1024_copies"]
LONG_ROWS = {
    "ppo": replace(_MANY_COPIES, agent=replace(_MANY_COPIES.agent, epochs=1), steps=LONG_RUN),
    "dqn": Row(DQN(train_every=1_024), CARTPOLE, 1_024, LONG_RUN, heatup=1_024),
}

# By the first word of a row's name: what is measured, and the most that it may be.
LIMITS = {
    "help": ("Whole command, s", lambda run: run["seconds"], 1),
    "error": ("Whole command, s", lambda run: run["seconds"], 1),
    "warm": ("From torch to the first step, s", lambda run: run["first_step_seconds"], 1),
    "cold": ("From torch to the first step, s", lambda run: run["first_step_seconds"], 15),
    "logging": (
        "% of training",
        lambda run: 100 * run["logging_seconds"] / run["train_seconds"],
        2,
    ),
    "memory": ("Peak, last over first", lambda run: run["peaks"][-1] / run["peaks"][0], 1.02),
}


def jobs(plan: Plan) -> Iterator[Job]:
    yield Job("help", "rlexp", ["rlexp", "--help"], seeded=False)
    for name, mistake in ("key", "agent.learning_rate=1e-3"), ("value", "agent.gamma=2"):
        yield Job(f"error_{name}", "rlexp", ["rlexp", "preset=cartpole_ppo", mistake], status=1)
    for agent, row in LONG_ROWS.items():
        yield from preset_jobs(agent, plan)
        row = row.scaled(plan.scale)
        job = rlexp_job(f"memory_{agent}", "rlexp", row, plan.backend, "PeakMemory")
        tests = f"schedule.test_every={row.steps // MEMORY_READINGS}"
        yield replace(job, arguments=[tests if "test_every" in a else a for a in job.arguments])


def preset_jobs(agent: str, plan: Plan) -> Iterator[Job]:
    preset = f"preset=cartpole_{agent}"
    starting = rlexp_arguments([preset, "schedule.train=1"], plan.backend, "FirstStep")
    yield Job(f"warm_{agent}", "rlexp", starting)
    yield Job(f"cold_{agent}", "rlexp", starting, cold=True)
    budget = f"schedule.train={round(plan.scale * 100_000)}"
    logging = rlexp_arguments([preset, budget], plan.backend, "Logging")
    yield Job(f"logging_{agent}", "rlexp", logging, rehearsal=starting)


def tables(timed: list[Timed]) -> Iterator[str]:
    yield table.checks_table(map(judge, timed))
    peaks = [
        [each.job.row, ", ".join(f"{peak * MAXRSS_BYTES / 1e6:.0f}" for peak in run["peaks"])]
        for each in timed
        for run in each.runs
        if "peaks" in run
    ]
    yield table.markdown(["Row", "Peak MB after each tenth"], peaks)


def judge(timed: Timed) -> Check:
    measure, reading, limit = LIMITS[timed.job.row.partition("_")[0]]
    return under_limit(timed.job.row, measure, median(map(reading, timed.runs)), limit)
