import gymnasium
import numpy as np
import pytest

from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.environments import classic_control as tasks


@pytest.mark.parametrize(
    ("task", "speed"),
    [
        (tasks.CartPole, 1),
        (tasks.Acrobot, 5),
        (tasks.Pendulum, 2),
        (tasks.MountainCar, 1),
        (tasks.MountainCarContinuous, 1),
    ],
)
def test_it_matches_gymnasium_step_for_step(task, speed):
    """Copy 0 pushes the way that it moves, which reaches the goals; copy 1 idles into the limit."""
    ours, seeds = task(task.Settings(num_envs=2)), EpisodeSeeds(0, Purpose.TRAINING)
    ours.reset(seeds)
    theirs = [gymnasium.make(task.gymnasium_id) for _ in range(2)]
    assert ours.spaces.observation_space == theirs[0].observation_space
    assert ours.spaces.action_space == theirs[0].action_space
    assert ours.time_limit == theirs[0].spec.max_episode_steps
    actions, terminations = ours.spaces.actions, 0
    continuous = actions.dtype is np.float32
    for _ in range(1000):
        seen = ours.observation["observation"]
        for copy, other in enumerate(theirs):
            if ours.lengths[copy] == 0:
                first, _ = other.reset(seed=seeds[int(ours.numbers[copy])])
                np.testing.assert_allclose(seen[copy], first, atol=1e-6)
            other.unwrapped.state = ours.state[copy].copy()  # chaos would blow up rounding errors
        forward = seen[0, speed] > 0
        pair = [2.0 * forward - 1, 0.1] if continuous else [forward * (actions.outputs - 1), 1]
        step, _ = ours.step(np.array(pair, actions.dtype)[:, None])
        terminations += step.terminated.sum()
        for copy, other in enumerate(theirs):
            after, reward, *flags, _ = other.step(actions.unpack(actions.decode(step.action)[copy]))
            np.testing.assert_allclose(step.next_observation["observation"][copy], after, atol=1e-5)
            assert step.reward[copy] == pytest.approx(reward, abs=1e-5)
            assert [step.terminated[copy], step.truncated[copy]] == flags
    assert (terminations > 0) == (task is not tasks.Pendulum)
