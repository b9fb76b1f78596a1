"""What each level stores, against cases worked out by hand."""

import numpy as np
import pytest

from rlexp.core.phases import RunPhase
from rlexp.core.steps import ACHIEVED, DESIRED, SETTLED
from rlexp.signals.signals import Signals
from tests.support.levels import build
from tests.support.toy_runs import Log, run

GOES_ON, TERMINATED, TRUNCATED = (False, False), (True, False), (False, True)


def script(level, actions, unit=1):
    """It takes a list of actions, one for each copy, whenever it is asked."""
    left = iter(actions)
    level.act_or_exploit = lambda *_: np.array(next(left), np.float32).reshape(-1, 1) / unit


def play(graph, moves):
    agent, lowest = graph.agent, graph.agent.lower
    script(getattr(lowest, "lower", lowest), moves)
    signals = Signals([Log()])
    for _ in moves:
        action = agent.act(graph.environment.observation, RunPhase.TRAIN, 0)
        agent.observe(graph.environment.step(action)[0], RunPhase.TRAIN)
        list(agent.learn(0, signals))
    signals.flush(0)
    return signals.sinks[0].rows[0][1]


def stored(level, unit=1):
    """From, goal, action, reward, to, and how it ended."""
    rows = level.memory.rows
    assert (rows.observation[DESIRED] == rows.next_observation[DESIRED]).all()
    return [
        (
            rows.observation[ACHIEVED][i, 0],
            rows.observation[DESIRED][i, 0],
            rows.action[i, 0] * unit,
            rows.reward[i],
            rows.next_observation[ACHIEVED][i, 0],
            (rows.terminated[i], rows.truncated[i]),
        )
        for i in range(len(level.memory))
    ]


def walker(*steps, tests=0, copies=1, goal=7, limit=20):
    environment = {"num_envs": copies, "goal": goal, "max_steps": limit}
    graph = build(*steps, environment=environment, agent={"test_share": tests, "miss_penalty": 9})
    return graph, graph.agent


def test_a_reached_subgoal_stays_and_a_missed_one_becomes_what_was_achieved():
    graph, agent = walker(3)
    script(agent.upper, [2.25, -4], unit=8)
    signals = play(graph, [1, 1, -1, -1, 0.5])
    assert stored(agent.upper, 8) == [(0, 7, 2.25, -1, 2, GOES_ON), (2, 7, 0.5, -1, 0.5, GOES_ON)]
    assert stored(agent.lower) == [
        (0, 2.25, 1, -1, 1, GOES_ON),
        (1, 2.25, 1, 0, 2, TERMINATED),
        (2, -4, -1, -1, 1, GOES_ON),
        (1, -4, -1, -1, 0, GOES_ON),
        (0, -4, 0.5, -1, 0.5, TRUNCATED),
    ]
    assert (signals["subgoal/reached"], signals["subgoal/steps"]) == (0.5, 2.5)
    assert "subgoal/passed" not in signals


def test_a_failed_test_adds_a_penalty_outside_the_episode():
    graph, agent = walker(2, tests=1)
    script(agent.upper, [5, 3], unit=8)
    signals = play(graph, [1, 1, 1])
    assert stored(agent.upper, 8) == [
        (0, 7, 2, -1, 2, GOES_ON),
        (0, 7, 5, -9, 2, TERMINATED),
        (2, 7, 3, -1, 3, GOES_ON),
    ]
    assert agent.upper.memory.following[:3].tolist() == [2, -1, -1]
    assert agent.upper.memory.rows.extras[SETTLED][:3].tolist() == [False, True, False]
    assert signals["subgoal/passed"] == 0.5


@pytest.mark.parametrize(
    ("task", "reward", "ending"), [({"limit": 2}, -1, TRUNCATED), ({"goal": 2}, 0, TERMINATED)]
)
def test_an_episodes_end_only_cuts_a_pursuit_short_and_fails_no_test(task, reward, ending):
    graph, agent = walker(3, tests=1, **task)
    goal = task.get("goal", 7)
    script(agent.upper, [6, -1], unit=8)
    play(graph, [1, 1, -1])
    assert stored(agent.upper, 8) == [
        (0, goal, 2, reward, 2, ending),
        (0, goal, -1, -1, -1, GOES_ON),
    ]
    assert [row[-1] for row in stored(agent.lower)] == [GOES_ON, TRUNCATED, TERMINATED]


def test_copies_get_subgoals_at_their_own_times():
    graph, agent = walker(3, copies=2)
    script(agent.upper, [[1, -3], [3, 8], [8, 8]], unit=8)
    play(graph, [[1, -1]] * 3)
    assert stored(agent.upper, 8) == [
        (0, 7, 1, -1, 1, GOES_ON),
        (1, 7, 3, -1, 3, GOES_ON),
        (0, 7, -3, -1, -3, GOES_ON),
    ]
    assert agent.upper.memory.following[:3].tolist() == [1, -1, -1]


def test_a_middle_level_pursues_one_subgoal_by_setting_others():
    graph, agent = walker(4, 2)
    middle = agent.lower
    middle.settings = middle.settings.model_copy(update={"test_share": lambda progress: 0})
    script(agent.upper, [3], unit=8)
    script(middle.upper, [2, 6], unit=8)
    signals = play(graph, [1, 1, 1])
    assert stored(agent.upper, 8) == [(0, 7, 3, -1, 3, GOES_ON)]
    assert stored(middle.upper, 8) == [(0, 3, 2, -1, 2, GOES_ON), (2, 3, 3, 0, 3, TERMINATED)]
    assert [row[-1] for row in stored(middle.lower)] == [GOES_ON, TERMINATED, TRUNCATED]
    assert (signals["subgoal/reached"], signals["subgoal/lower/reached"]) == (1, 0.5)


def test_each_level_replays_goals_by_its_own_judge():
    memory = {"hindsight": "final", "hindsight_share": 1}
    agent = {"upper_memory": memory, "tolerance": 1 / 8, "test_share": 0}
    graph = build(3, environment={"num_envs": 1, "max_steps": 4}, agent=agent, memory=memory)
    script(graph.agent.upper, [8, 8], unit=8)
    play(graph, [1, 1, 1, 1])
    lower, upper = graph.agent.lower.gather(np.arange(3)), graph.agent.upper.gather(np.arange(2))
    assert (lower.observation[DESIRED] == 3).all() and (upper.observation[DESIRED] == 4).all()
    assert (lower.reward.tolist(), upper.reward.tolist()) == ([-1, 0, 0], [-1, 0])


@pytest.mark.parametrize("steps", [(3,), (6, 2)])
def test_under_test_training_acts_exactly_as_the_saved_policy(steps):
    loud = {"deviation": 5}
    agent = {"test_share": 1, "upper_exploration": {"deviation": 0}}
    agent |= {"lower": {"upper_exploration": loud, "test_share": 0}} if steps[1:] else {}
    graph = build(*steps, agent=agent, exploration=loud, level={"lr": 0.01})
    run(graph)
    agent, environment, recall = graph.agent, graph.environment, graph.agent.policy.recall(3)
    environment.restart()
    agent.cut_episodes()
    for _ in range(45):
        action = agent.act(environment.observation, RunPhase.TRAIN, 1)
        np.testing.assert_array_equal(action, agent.policy.choose(environment.observation, recall))
        transition, _ = environment.step(action)
        agent.observe(transition, RunPhase.TRAIN)
        recall.forget(transition)


def test_only_the_tested_copies_go_without_noise():
    graph = build(3, environment={"num_envs": 16}, agent={"test_share": 0.5})
    agent, seen = graph.agent, graph.environment.observation
    action = agent.act(seen, RunPhase.TRAIN, 0)
    best = agent.lower.policy.choose(agent.subgoals.for_pursuer(seen, agent.subgoal), {})
    assert 0 < agent.testing.sum() < 16
    assert (action == best)[:, 0].tolist() == agent.testing.tolist()
