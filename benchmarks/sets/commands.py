"""The other commands on a small and a large input, from the shell and from Python."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from benchmarks import table
from benchmarks.algorithms import SAC
from benchmarks.jobs import Job, Plan
from benchmarks.overrides import overrides
from benchmarks.rows import PENDULUM, Row
from benchmarks.table import Timed, against_fastest

SIZES = ("small", "large")
# The trained agents: all of the pendulum's episodes are equally long, whatever the policy.
AGENTS = (
    SAC(train_every=64),
    SAC(train_every=64, batch_size=256, hidden=(256, 256), capacity=1_000_000),
)
# Each of these is for a small input, and for a large one.
REPLAYED, EPISODES, COLLECTED = (1_024, 512_000), (10, 200), (1_000, 100_000)
RUNS, PATIENTS, CITIES, SWEPT = (10, 500), (100, 100_000), (100, 10_000), (2, 8)
RESUMED_STEPS = 640


@dataclass(frozen=True)
class Call:
    name: str
    positional: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)
    inputs: tuple[Job, ...] = ()

    def jobs(self, size: str) -> Iterator[Job]:
        flags = [f"--{name}={value}" for name, value in self.options.items()]
        shell = ["-m" if self.name == "sweep" else self.name, *self.positional, *self.overrides]
        keywords = self.options | ({"overrides": self.overrides} if self.overrides else {})
        python = [self.name, json.dumps(self.positional), json.dumps(keywords)]
        row, common = f"{self.name}_{size}", {"seeded": False, "inputs": self.inputs}
        yield Job(row, "rlexp", ["rlexp", *shell, *flags], **common)
        yield Job(row, "rlexp:Python", ["benchmarks.runners.call", *python], **common)


def jobs(plan: Plan) -> Iterator[Job]:
    for size, what in zip(SIZES, ([], ["preset=cartpole_ppo"]), strict=True):
        yield Job(f"list_{size}", "rlexp", ["rlexp", "list", *what], seeded=False)
    for size in SIZES:
        yield from jobs_of_size(size, plan)


def jobs_of_size(size: str, plan: Plan) -> Iterator[Job]:
    def amount(small: int, large: int) -> int:
        return small if size == "small" else max(small, round(plan.scale * large))

    agent = AGENTS[SIZES.index(size)]
    heatup = amount(*REPLAYED) // agent.train_every * agent.train_every
    row = Row(agent, PENDULUM, agent.train_every, heatup + RESUMED_STEPS, heatup)
    run, episodes = training("trained", overrides(row)), amount(*EPISODES)
    patients = made_up("patients", amount(*PATIENTS))
    advisor = training("advisor", _ADVISOR.split(), made_up("patients", 1_000))
    sweep = f"{_SWEPT} backend={plan.backend} seed=range({amount(*SWEPT)})".split()
    calls = [
        Call("resume", ["trained"], {}, [f"schedule.train={2 * RESUMED_STEPS}"], (run,)),
        Call("evaluate", ["trained"], {"episodes": episodes}, inputs=(run,)),
        Call("export", ["trained"], inputs=(run,)),
        Call("collect", ["trained"], {"out": "logs", "steps": amount(*COLLECTED)}, inputs=(run,)),
        Call("report", ["runs"], inputs=(made_up("runs", amount(*RUNS)),)),
        Call(
            "predict", ["advisor", "patients.csv"], {"out": "out.csv"}, inputs=(advisor, patients)
        ),
        Call(
            "solve",
            ["cities.csv"],
            {"out": "out.tour"},
            inputs=(made_up("cities", amount(*CITIES)),),
        ),
        Call("sweep", [], overrides=sweep),
    ]
    for call in calls:
        yield from call.jobs(size)
    saved = sb3_job("input", "save", row, row.steps)
    yield replace(sb3_job(f"resume_{size}", "resume", row, RESUMED_STEPS), inputs=(saved,))
    yield replace(sb3_job(f"evaluate_{size}", "evaluate", row, episodes), inputs=(saved,))


_ADVISOR = (
    "preset=acquisition_table environment.path=patients.csv environment.costs=0.01 "
    "schedule.train=5000 schedule.test_every=null"
)
_SWEPT = "preset=cartpole_ppo schedule.train=5120 schedule.test_every=null hydra.sweep.dir=sweep"


def training(folder: str, work: list[str], *inputs: Job) -> Job:
    arguments = ["rlexp", *work, "backend=eager", f"hydra.run.dir={folder}"]
    return Job("input", "rlexp", arguments, inputs=inputs)


def made_up(kind: str, count: int) -> Job:
    return Job("input", "rlexp", ["benchmarks.runners.made_up", kind, str(count)], seeded=False)


def sb3_job(name: str, command: str, row: Row, amount: int) -> Job:
    arguments = ["benchmarks.runners.sb3_commands", command, row.to_json(), str(amount)]
    return Job(name, "sb3", arguments, seeded=False)


def tables(timed: list[Timed]) -> Iterator[str]:
    yield table.checks_table(
        check
        for sides in table.by_row(timed).values()
        for ours in sides
        if ours.job.library == "rlexp"
        for check in against_fastest(ours, table.peers_among(sides), "seconds", 1)
    )
    slowest_first = sorted(timed, key=lambda each: -each["seconds"])
    yield table.figures_table(slowest_first, table.times("seconds", "after_import_seconds"))
