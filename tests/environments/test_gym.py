import sys

import numpy as np
import pytest
import yaml

import rlexp
from rlexp.core.errors import RlexpError
from rlexp.core.steps import MASK
from rlexp.core.streams import EpisodeSeeds, Purpose
from tests.support import gym_envs as toys
from tests.support.gym_envs import chosen, play, started
from tests.support.runs import ROOT, SMALL_AGENTS, series


class Watcher(rlexp.Callback):
    def __init__(self):
        self.tests = []

    def on_episode_end(self, graph, phase, episode):
        self.memories = [graph.agent.memory]  # in a list, as attributes with state are saved
        if phase is rlexp.RunPhase.TEST:
            self.tests.append(episode.measures["return"])


@pytest.mark.parametrize("workers", [0, 2])
def test_stored_rows_stay_within_their_episode(train, workers):
    watcher = Watcher()
    settings = ["environment.num_envs=3", f"environment.workers={workers}", "schedule.train=200"]
    overrides = *SMALL_AGENTS["dqn"], *settings, "test_environment.workers=0"
    result = train(*chosen(toys.Counting), *overrides, callbacks=[watcher])
    (memory,) = watcher.memories
    rows = memory.gather(np.arange(len(memory)), 1.0, 1, lambda rewards: rewards)
    assert (rows.next_observation["observation"] - rows.observation["observation"] == [0, 1]).all()
    assert len(memory) == result.env_steps == 3 * rows.reward.max()


def test_a_task_without_a_time_limit_has_its_tests_cut(train, caplog):
    cliff = "environment=gym", "environment.id=CliffWalking-v1", "schedule.train=1"
    assert train(*cliff, *SMALL_AGENTS["ppo"]).test["length"] == 500
    assert "2 of 2 test episodes were cut" in caplog.text


@pytest.mark.parametrize("task", [toys.ShortOrLong, toys.GlobalGenerators])
def test_test_returns_do_not_depend_on_the_number_of_copies(train, task):
    watchers = {copies: Watcher() for copies in (1, 3, 8)}
    schedule = "schedule.train=20", "schedule.test_every=20", "schedule.test_episodes=10"
    for copies, watcher in watchers.items():
        overrides = *SMALL_AGENTS["ppo"], *schedule, f"test_environment.num_envs={copies}"
        train(*chosen(task), *overrides, callbacks=[watcher])
    assert watchers[1].tests == watchers[3].tests == watchers[8].tests
    assert len(set(watchers[1].tests)) > 1


@pytest.mark.parametrize("task", ["CartPole-v1", toys.GlobalGenerators])
def test_no_two_seeds_copies_or_purposes_share_a_stream(task):
    runs = [started(task, seed, purpose, num_envs=8) for seed in (0, 1) for purpose in Purpose]
    firsts = np.concatenate([run.observation["observation"] for run in runs])
    assert len(np.unique(firsts, axis=0)) == len(firsts)


def test_a_reset_forgets_what_earlier_episodes_left_behind():
    environment = started(toys.Counting)
    first = play(environment, 20)
    environment.reset(EpisodeSeeds(0, Purpose.TRAINING))
    assert play(environment, 20) == first


@pytest.mark.parametrize("field", ["reward", "observation"])
def test_a_value_that_is_not_finite_stops_the_run(train, field):
    with pytest.raises(RlexpError, match=rf"step 1: .*copy 0 .* {field}"):
        train(*chosen(toys.Faulty), f"+environment.kwargs.fault={field}", *SMALL_AGENTS["ppo"])


@pytest.mark.parametrize(
    ("id", "kwargs", "message"),
    [
        ("cartpol-v1", {}, "nearest is CartPole-v1"),
        ("Taxi-v3", {}, "nearest is Taxi-v4"),
        ("tests.support.gym_envs:Countin", {}, "nearest is Counting"),
        ("absent_module:Env-v0", {}, "No module named 'absent_module'"),
        ("CartPole-v1", {"gravty": 1}, "unexpected keyword argument 'gravty'"),
        (toys.OldStep, {}, "four values"),
        (toys.OldReset, {}, "seed=None"),
        (toys.Faulty, {"fault": "rewards"}, "reward should be one number"),
        (toys.AnySpaces, {"observations": "sequence"}, "Sequence space"),
    ],
)
def test_a_mistake_is_named(id, kwargs, message):
    with pytest.raises(RlexpError, match=message):
        play(started(id, kwargs=kwargs), 1)


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(RlexpError, match="pip install ale-py"):
        started("ALE/Pong-v5")


def test_max_steps_can_lengthen_the_registered_limit():
    (episode,) = play(started("Pendulum-v1", max_steps=210), 210)[-1][1]
    assert episode.measures["length"] == 210


def test_info_keys_are_reduced_over_the_episode():
    environment = started(toys.Reporting, info_keys={"a": "last", "b": "mean", "c": "sum"})
    (episode,) = play(environment, 10)[-1][1]
    assert episode.measures == {"a": 5, "b": 3, "c": 15, "return": 5, "length": 5}


@pytest.mark.parametrize("keys", ["[a,typo]", "{a:last,typo:sum}"])
def test_an_info_key_that_never_appears_gets_one_note(train, caplog, keys):
    result = train(*chosen(toys.Reporting), f"environment.info_keys={keys}", *SMALL_AGENTS["ppo"])
    assert series(result.folder, "train/a")[0][1] == result.test["a"] == 5
    assert caplog.text.count("typo has not appeared in info, which has had a, b, c, text") == 1


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
@pytest.mark.parametrize("through", ["info", "method", "observation"])
def test_masks_hold_in_training_tests_and_the_loaded_policy(train, agent, through):
    overrides = f"+environment.kwargs.through={through}", "schedule.train=64"
    policy = rlexp.load_policy(
        train(*chosen(toys.OneLegal), *SMALL_AGENTS[agent], *overrides).folder
    )
    env = toys.OneLegal(through)
    observation, _ = env.reset(seed=1)
    assert policy.act(observation, None if through == "observation" else env.mask()) == env.legal
    assert all(weights.isfinite().all() for weights in policy.parameters())


def test_masks_can_be_ignored():
    assert not started("Taxi-v4").observation[MASK].all()
    assert MASK not in started("Taxi-v4", masks=False).observation


def test_atari_gives_stacks_that_shift_by_one_frame_and_a_picture():
    pytest.importorskip("ale_py")
    settings = yaml.safe_load((ROOT / "conf/environment/atari.yaml").read_text())
    del settings["_target_"]
    settings["kwargs"]["render_mode"] = "rgb_array"
    environment = started(**settings)
    play(environment, 30)
    step, _ = environment.step(np.array([[2]]))
    before, after = step.observation["observation"][0], step.next_observation["observation"][0]
    assert (after.shape, after.dtype, environment.time_limit) == ((4, 84, 84), np.uint8, 27_000)
    assert (before[1:] == after[:-1]).all() and (before != after).any()
    assert environment.render().shape == (210, 160, 3)
