from pathlib import Path

import numpy as np
import pytest

import rlexp
from rlexp import RlexpError
from rlexp.memories.hindsight import ACHIEVED, DESIRED
from rlexp.memories.replay import ReplayMemory
from tests.support.mishaps import assert_same_run, trap
from tests.support.runs import SMALL_AGENTS

SHORT = [
    "schedule.heatup=40",
    "schedule.train=240",
    "schedule.checkpoint_every=100",
    "environment.num_envs=2",
    "memory.capacity=75",
]
BITS = ["environment=bitflip", "environment.bits=7", *SMALL_AGENTS["dqn"], *SHORT]


def point(name):
    chosen = ["environment=gym", f"environment.id=tests.support.goal_envs:{name}"]
    return [*chosen, "environment.max_steps=9", *SMALL_AGENTS["sac"], *SHORT, "memory=hindsight"]


RUNS = {
    "prioritized": [*BITS, "memory=prioritized"],
    "balanced": [*BITS, "memory=balanced"],
    "episodic": [*BITS, "memory=episodic"],
    "hindsight": [*BITS, "memory=hindsight"],
    "combined": [*BITS, "memory=prioritized", "memory.hindsight=episode", "agent.n_step=3"],
    "windows": [*BITS, "memory=prioritized", "agent.recurrent=gru", "agent.sequence_length=4"],
    "gymnasium": point("Arriving"),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_exactly(name, train, tmp_path):
    overrides = [*RUNS[name], trap(200, tmp_path / "order")]
    unbroken = train(*overrides)
    assert unbroken.updates == 15
    (tmp_path / "order").write_text("raise")
    with pytest.raises(RuntimeError, match="the trap"):
        train(*overrides, f"hydra.run.dir={tmp_path / 'broken'}")
    assert_same_run(Path(rlexp.resume(tmp_path / "broken", quiet=True).folder), unbroken.folder)


@pytest.mark.parametrize(
    ("name", "workers", "discount_at_goal"),
    [("Staying", 0, 0.99), ("Arriving", 0, 0), ("Arriving", 2, 0)],
)
def test_a_gymnasium_environment_judges_the_goals_that_are_replayed(
    name, workers, discount_at_goal, train, monkeypatch
):
    batches, gather = [], ReplayMemory.gather

    def watched(*arguments):
        batches.append(gather(*arguments))
        return batches[-1]

    monkeypatch.setattr(ReplayMemory, "gather", watched)
    train(*point(name), f"environment.workers={workers}")
    reached = []
    for batch in batches[1:]:  # the first only shows the update its shapes
        after = batch.next_observation
        near = np.linalg.norm(after[ACHIEVED] - after[DESIRED], axis=-1) < 0.2
        assert (batch.reward == near - 1.0).all()
        assert (batch.discount == np.where(near, discount_at_goal, 0.99)).all()
        reached.append(near.mean())
    assert np.mean(reached) > 0.25  # a goal of the environment's own is reached far more rarely


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            [*point("Unjudged"), "agent.batch_size=1", "memory.hindsight_share=0.001"],
            "compute_reward",
        ),
        (["environment=cartpole", "agent=dqn", "memory=hindsight"], "needs a goal environment"),
        ([*BITS, "memory=hindsight", "agent.recurrent=gru"], "hindsight"),
        (["environment=pendulum", "agent=sac", "memory=balanced"], "balance_by=reward"),
    ],
)
def test_a_memory_that_cannot_work_is_refused_at_the_start(overrides, message, train, tmp_path):
    with pytest.raises(RlexpError, match=message):
        train(*overrides)
    assert not list(tmp_path.iterdir())
