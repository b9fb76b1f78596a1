import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete, MultiDiscrete

import rlexp
from rlexp import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK, STATE
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.domains.meta.trials import Trials
from rlexp.learning.step import as_tensors
from rlexp.learning.tabular import Rule, scores
from rlexp.networks.tables import Table, TableForEachTrial
from tests.support.runs import agent_state, signals
from tests.support.toy_runs import target
from tests.support.toy_tasks import Medley

CHAIN = ["environment=chain", "environment.max_steps=20", "environment.num_envs=4"]
TAXI = ["environment=gym", "environment.id=Taxi-v4", "environment.max_steps=20"]


def taught(rule, *lessons):
    """The visits and values of state 1, after batches of (state, action, target)."""
    table = Table(Spaces(Discrete(3), Discrete(2)), rule)
    for lesson in lessons:
        state, action, goal = torch.tensor(lesson).T
        table.learn({"observation": state[:, None]}, action[:, None], goal.float())
    return [part[0].tolist() for part in table.entries({"observation": torch.tensor([[1]])})]


def test_a_value_is_the_mean_of_its_start_and_its_targets():
    rule = {"initial_value": 2, "initial_visits": 1}
    assert taught(rule, [(1, 0, 4)], [(1, 0, 1), (1, 0, 9), (2, 1, 50)]) == [[4, 1], [4, 2]]
    assert taught({"initial_value": 2}, [(1, 1, 5)]) == [[0, 1], [2, 5]]


def test_rows_that_meet_take_one_step_towards_their_mean():
    found = taught({"step_size": 0.25}, [(1, 0, 8)], [(1, 0, 4), (1, 0, 8), (1, 1, 4)])
    assert found == [[3, 1], [3, 1]]


def test_each_combination_of_parts_is_a_state():
    table = Table(Spaces(MultiDiscrete([2, 3]), Discrete(2)), {})
    seen = torch.cartesian_prod(torch.arange(2), torch.arange(3))
    assert table.encoder({"observation": seen}).tolist() == [0, 1, 2, 3, 4, 5]


def test_a_tie_goes_to_the_action_that_was_tried_less():
    visits, values = torch.tensor([[[4.0, 2], [4, 2]], [[0.5, 0.5], [0.501, 0.5]]])
    assert scores(Rule(), visits, values).argmax(1).tolist() == [1, 0]


def test_ucb_adds_its_bound_and_tries_the_untried_first():
    visits, values = torch.tensor([[8.0, 2, 0]]), torch.tensor([[0.5, 0.25, 0]])
    found = scores(Rule(rule="ucb", optimism=0.5), visits, values)[0]
    bounds = [math.sqrt(2 * math.log(10) / count) / 2 for count in (8, 2)]
    assert found[:2].tolist() == pytest.approx([0.5 + bounds[0], 0.25 + bounds[1]])
    assert found[2] > 1e6


@pytest.mark.parametrize(
    ("rule", "chance"),
    [
        ({}, 1),
        ({"epsilon": 0.3}, 0.85),
        ({"rule": "thompson"}, 2 / 3),  # that Beta(2, 1) exceeds Beta(1, 1)
    ],
)
def test_how_often_an_arm_with_one_win_beats_an_untried_one(rule, chance):
    torch.manual_seed(0)
    visits, values = torch.tensor([[[3, 2]], [[2 / 3, 0.5]]]).expand(2, 20_000, 2)
    first = scores(Rule(**rule), visits, values).argmax(1) == 0
    assert first.float().mean() == pytest.approx(chance, abs=0.012)


def test_optimistic_thompson_takes_the_highest_of_its_draws():
    torch.manual_seed(0)
    visits, values = torch.full((20_000, 1), 2.0), torch.full((20_000, 1), 0.5)
    highest = scores(Rule(rule="thompson", draws=3), visits, values)
    assert highest.mean() == pytest.approx(3 / 4, abs=0.01)  # of three uniform numbers


def test_afresh_each_copy_does_q_learning_of_its_own():
    family = {"_target_": "rlexp.domains.meta.families.RandomMDP", "states": 3, "horizon": 4}
    trials, rng = Trials(Trials.Settings(family=family, num_envs=2)), np.random.default_rng(0)
    trials.reset(EpisodeSeeds(0, Purpose.TRAINING))
    memory = TableForEachTrial(trials.spaces, {"step_size": 0.5, "initial_value": 1}, 0.9).encoder
    state, q = torch.zeros(2, memory.state_size), np.ones((2, 3, 5))
    for time in range(39):
        state = memory.states(as_tensors(trials.observation, "cpu") | {STATE: state})
        here = trials.observation["observation.task"][:, 0]
        np.testing.assert_allclose(memory.features(state), q[[0, 1], here], atol=2e-5)
        step, _ = trials.step(rng.integers(5, size=(2, 1)))
        for copy, there in enumerate(step.next_observation["observation.task"][:, 0]):
            goal = step.reward[copy] + (0 if time % 4 == 3 else 0.9 * q[copy, there].max())
            entry = copy, here[copy], step.action[copy, 0]
            q[entry] += (goal - q[entry]) / 2


def test_a_shared_table_reaches_the_values_of_the_chain(train):
    chain = ["environment.states=2", "environment.slip=0", "environment.max_steps=3"]
    agent = ["agent=tabular_q", "agent.gamma=0.5", "agent.step_size=1", "agent.epsilon=1"]
    policy = rlexp.load_policy(train(*CHAIN, *chain, *agent).folder)
    # Right for ever is worth 10 / (1 - 0.5), for time limits do not end it.
    values = policy({"observation": torch.tensor([[0], [1]])}).scores[:, 0]
    np.testing.assert_allclose(values, [[7, 10], [7, 20]], atol=1e-3)
    assert policy.act(0) == 1


def test_greedy_play_finds_the_one_paying_arm_anew_in_each_trial(train):
    bandits = ["environment=bandits", "environment.family.paying=one", "schedule.train=0"]
    folder = train(*bandits, "agent=greedy").folder
    found = rlexp.evaluate(folder, ["environment.num_envs=7"], episodes=60).measures["return"]
    assert set(found.values) == {6, 7, 8, 9, 10}  # it tries the five arms in order


@pytest.mark.parametrize("name", ["thompson", "epsilon_greedy"])
def test_a_bandit_agent_learns_one_task_over_a_whole_run(train, name):
    bandit = ["environment._target_=rlexp.domains.meta.families.Bandit", "environment.task=3"]
    result = train(
        "environment=chain",
        *bandit,
        "environment.paying=one",
        f"agent={name}",
        "schedule.train=150",
    )
    assert result.test["return"] == 1


class Interrupt(rlexp.Callback):
    def on_episode_end(self, graph, phase, episode):
        if graph.clock.steps > 200:
            graph.interrupt()


@pytest.mark.parametrize(
    "chosen",
    [
        ["agent=tabular_q", *CHAIN],
        ["agent=thompson", "environment=bandits", "environment.num_envs=8"],
    ],
)
def test_a_run_resumes_exactly(train, chosen):
    unbroken, broken = train(*chosen), train(*chosen, callbacks=[Interrupt()])
    assert broken.status == "interrupted"
    resumed = rlexp.resume(broken.folder, quiet=True)
    assert signals(resumed.folder) == signals(unbroken.folder)
    assert agent_state(resumed.folder) == agent_state(unbroken.folder)


@pytest.mark.parametrize("name", ["random", "tabular_q"])
def test_only_legal_actions_are_taken(train, name):
    policy = rlexp.load_policy(train(*TAXI, f"agent={name}", "schedule.train=50").folder)
    assert {policy.act(7, mask=np.arange(6) == 4) for _ in range(10)} == {4}


@pytest.mark.parametrize("continuous", [False, True])
def test_random_play_is_even_over_any_actions(train, continuous):
    task = [f"environment._target_={target(Medley)['_target_']}", "environment.num_envs=8"]
    task += ["environment=cartpole", f"environment.continuous={continuous}"]
    policy = rlexp.load_policy(train(*task, "agent=random", "schedule.train=80").folder)
    seen = policy.spaces.blank_observation(6000)
    torch.manual_seed(0)
    if continuous:
        actions = np.digitize(policy.choose(seen, policy.recall(6000))[:, 1], [-1, 0, 1])
    else:
        seen[MASK][:, 2] = False
        actions = policy.choose(seen, policy.recall(6000))[:, 1]
    assert np.bincount(actions) / 6000 == pytest.approx([0, 0.5, 0.5], abs=0.025)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (["environment=cartpole", "agent=tabular_q"], "discrete observations"),
        (["environment=pendulum", "agent=ucb"], "discrete actions"),
        ([*CHAIN, "agent=random", "agent.lr=0.1"], "agent.lr.*no network"),
        ([*CHAIN, "agent=tabular_q", "memory=replay"], "no replay"),
        (["environment=mdps", "agent=thompson"], "rewards from 0 to 1"),
        (["environment=mdps", "agent=greedy", "agent.reward_scale=2"], "raw rewards"),
    ],
)
def test_what_cannot_work_is_refused(train, chosen, message):
    with pytest.raises(RlexpError, match=message):
        train(*chosen)


def test_a_table_too_large_is_refused():
    with pytest.raises(RlexpError, match="1,000,000 values, not 2,000,000,000,000"):
        Table(Spaces(MultiDiscrete([10] * 12), Discrete(2)), {})


@pytest.mark.parametrize("name", ["random", "epsilon_greedy", "thompson"])
def test_a_policy_that_acts_at_random_is_not_exported(train, name):
    folder = train("environment=bandits", f"agent={name}", "schedule.train=0").folder
    with pytest.raises(RlexpError, match="acts at random"):
        rlexp.export(folder)


@pytest.mark.full
@pytest.mark.parametrize(
    "chosen", [[*CHAIN, "agent=tabular_q"], ["environment=bandits", "agent=ucb"]]
)
def test_other_tables_are_exported(train, chosen):
    assert set(rlexp.export(train(*chosen).folder).files) == {"torch", "onnx"}  # it checks them


@pytest.mark.full
def test_a_compiled_table_learns_as_an_eager_one(train):
    def table(backend):
        result = train(*CHAIN, "agent=tabular_q", f"backend={backend}")
        return rlexp.load_policy(result.folder).network.table

    torch.testing.assert_close(table("compiled"), table("eager"))
