"""SB3's counterparts of resuming and evaluating SAC: `COMMAND ROW AMOUNT`."""

import sys
from functools import partial

from stable_baselines3 import SAC

from benchmarks.rows import Row
from benchmarks.runners import environments, run_sb3

MODEL, REPLAY = "model.zip", "replay.pkl"


def save(row: Row, steps: int) -> None:
    _keep(run_sb3.build("sb3", row, seed=0).learn(steps))


def resume(row: Row, steps: int) -> None:
    """Like rlexp's, it ends by saving everything and testing."""
    model = SAC.load(MODEL, run_sb3.environment(row, seed=0), device="cpu")
    model.load_replay_buffer(REPLAY)
    _keep(model.learn(steps, reset_num_timesteps=False))
    _test(model, row, row.test_episodes)


def evaluate(row: Row, episodes: int) -> None:
    _test(SAC.load(MODEL, device="cpu"), row, episodes)


def _keep(model: SAC) -> None:
    model.save(MODEL)
    model.save_replay_buffer(REPLAY)


def _test(model: SAC, row: Row, episodes: int) -> None:
    print(environments.greedy_return(row, 0, partial(run_sb3.act, model), episodes))


if __name__ == "__main__":
    name, work, amount = sys.argv[1:]
    {"save": save, "resume": resume, "evaluate": evaluate}[name](Row.from_json(work), int(amount))
