"""Sizes and tasks that nothing was tuned to."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.algorithms import DQN, PPO, SAC, TD3
from benchmarks.jobs import Job, Plan, rlexp_job
from benchmarks.rows import ACROBOT, CARTPOLE, PENDULUM, PONG, Row
from benchmarks.sets import agents, same_work
from benchmarks.table import Check, Timed, against_fastest

CHEETAH = "HalfCheetah-v5"
SHARE_OF_RATE = 0.7
COUNTING = "rlexp:counting products"

_ATARI_DQN = DQN(lr=1e-4, batch_size=32, hidden=(), capacity=2_000)
_ATARI_PPO = PPO(batch_size=128, hidden=(), activation="relu", rollout_steps=64, epochs=4)

ROWS = {
    "ppo_1_copy": Row(PPO(rollout_steps=1_024), CARTPOLE, 1, 4_096),
    "ppo_1024_copies": Row(
        PPO(batch_size=4_096, rollout_steps=16, epochs=4), CARTPOLE, 1_024, 2**17
    ),
    "dqn_96_copies": Row(
        DQN(batch_size=480, hidden=(128, 128), train_every=96), ACROBOT, 96, 38_400, heatup=960
    ),
    "ppo_24_wide": Row(PPO(batch_size=20, hidden=(24,) * 3, rollout_steps=100), PENDULUM, 3, 3_000),
    "ppo_gymnasium": replace(agents.ROWS["ppo"], builtin=False),
    "dqn_gymnasium": replace(agents.ROWS["dqn"], builtin=False),
    "ppo_cheetah": Row(PPO(batch_size=128, normalize_observations=True), CHEETAH, 4, 10_240),
    "sac_cheetah": Row(
        SAC(batch_size=256, hidden=(256, 256)), CHEETAH, 1, 600, 256, test_episodes=1
    ),
    "td3_400_wide": Row(TD3(batch_size=100, hidden=(400, 300)), PENDULUM, 1, 856, heatup=256),
    "ppo_512_wide": Row(PPO(batch_size=1_024, hidden=(512, 512)), ACROBOT, 16, 8_192),
    "dqn_1024_wide": Row(DQN(batch_size=256, hidden=(1_024, 1_024)), CARTPOLE, 4, 856, heatup=256),
    "dqn_pong": Row(_ATARI_DQN, PONG, 4, 528, heatup=128, test_episodes=1),
    "ppo_pong": Row(_ATARI_PPO, PONG, 4, 768, test_episodes=1),
}


def jobs(plan: Plan) -> Iterator[Job]:
    for name, row in ROWS.items():
        yield from same_work.jobs(name, row, plan, "Learning" if row.wide else None)
        if row.wide:
            briefest = replace(row.scaled(0), test_episodes=1)
            yield rlexp_job(name, COUNTING, briefest, "eager", "Products")


def tables(timed: list[Timed]) -> Iterator[str]:
    counts = {each.job.row: each for each in timed if each.job.side == COUNTING}

    def judge(ours: Timed, peers: list[Timed]) -> list[Check]:
        name = ours.job.row
        return [
            *against_fastest(ours, peers, "train_seconds", 1 if ROWS[name].wide else None),
            *against_fastest(ours, peers, "seconds", 1),
            *([share_of_rate(ours, counts[name])] if name in counts else []),
        ]

    return same_work.tables([each for each in timed if each.job.side != COUNTING], ROWS, judge)


def share_of_rate(ours: Timed, count: Timed) -> Check:
    flops = count["flops"] / count["updates"] * ours["updates"]
    rate, best = flops / ours["learn_seconds"], count["flops_per_second"]
    figures = f"{rate / 1e9:.0f}", f"a large product: {best / 1e9:.0f}"
    return Check(ours.job.row, "Learning, GFLOP/s", *figures, rate / best, SHARE_OF_RATE)
