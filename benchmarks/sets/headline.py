"""Rows A to G: RL Baselines3 Zoo's recipes, and the start of two of rlexp's presets."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.algorithms import PPO, Linear, RecurrentPPO
from benchmarks.jobs import Job, Plan, rlexp_arguments, rlexp_job
from benchmarks.rows import BUILT_IN, CARTPOLE, LUNAR_LANDER, Row
from benchmarks.sets import recipes, same_work
from benchmarks.table import Check, Timed, against_fastest

_PRESET_PPO = PPO(lr=Linear(5e-4, 0.0), normalize_observations=True, rollout_steps=256)
_LANDING_PPO = replace(_PRESET_PPO, lr=Linear(1e-3, 0), gamma=0.999, gae_lambda=0.98, ent_coef=0.01)
# A's, with an LSTM in place of the first layer.
_LSTM_PPO = RecurrentPPO(
    **vars(recipes.ZOO_CARTPOLE_PPO.agent) | {"hidden": (64,), "rollout_steps": 16}
)

_ROWS = {
    "A": recipes.ZOO_CARTPOLE_PPO,
    "B": replace(recipes.ZOO_ACROBOT_PPO, steps=65_536),
    "C": replace(recipes.ZOO_CARTPOLE_DQN, steps=20_224),
    "D": replace(recipes.ZOO_PENDULUM_SAC, steps=3_000),
    "E": Row(_LANDING_PPO, LUNAR_LANDER, 16, 20_480),
    "F": Row(_PRESET_PPO, "Hopper-v5", 8, 20_480),
    "G": Row(_LSTM_PPO, CARTPOLE, 16, 28_672),
}
ROWS = {name: replace(row, test_episodes=100) for name, row in _ROWS.items()}


def jobs(plan: Plan) -> Iterator[Job]:
    for name, row in ROWS.items():
        yield from same_work.jobs(name, row, plan)
        if row.env_id in BUILT_IN:
            on_gymnasium = replace(row.scaled(plan.scale), builtin=False)
            yield rlexp_job(name, "rlexp:on Gymnasium", on_gymnasium, plan.backend)
    yield Job("A", "rlexp:preset", rlexp_arguments(["preset=cartpole_ppo"], plan.backend))


def tables(timed: list[Timed]) -> Iterator[str]:
    return same_work.tables(timed, ROWS, judge)


def judge(ours: Timed, peers: list[Timed]) -> list[Check]:
    name = ours.job.row
    no_slower = name in ("A", "B") or ROWS[name].wide
    halved = name in ("A", "B", "C")
    return [
        *against_fastest(ours, peers, "train_seconds", 1 if no_slower else None),
        *against_fastest(ours, peers, "after_import_seconds", 2 if halved else None),
        *against_fastest(ours, peers, "seconds", 1),
    ]
