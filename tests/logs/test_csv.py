import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.logs.columns import Columns
from rlexp.logs.csv_logs import read_csv_logs

PLAIN = """episode,x,y,action,reward,done
a,0.5,1,1,1.5,0
a,1.5,2,0,2,1
b,2.5,3,1,3,0
b,3.5,4,0,4,0
b,4.5,5,,,0
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"

    def read(text, columns=None, **options):
        path.write_text(text, encoding="utf-8")
        return read_csv_logs(path, Columns(**columns or {}), **options)

    return read


def test_a_row_that_is_cut_short_only_shows_what_followed(read):
    logs = read(PLAIN)
    steps = logs.steps
    assert (logs.lengths.tolist(), logs.observed, logs.probability) == ([2, 2], ["x", "y"], None)
    assert steps.observation["observation"].tolist() == [[0.5, 1], [1.5, 2], [2.5, 3], [3.5, 4]]
    assert steps.next_observation["observation"][[0, 2, 3], 1].tolist() == [2, 4, 5]
    assert (steps.action[:, 0].tolist(), steps.reward.tolist()) == ([1, 0, 1, 0], [1.5, 2, 3, 4])
    assert (steps.terminated.tolist(), steps.truncated.tolist()) == ([0, 1, 0, 0], [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Plant 7\n\n" + PLAIN.upper().replace(",", ";").replace(".", ","), {}),
        (PLAIN.replace(",0\n", ",no\n").replace(",1\n", ",TRUE\n"), {}),
        (PLAIN.replace("episode", "Episode ID").replace("done", "isTerminal"), {}),
        (PLAIN.replace("episode", "run").replace("reward", "£"), {"episode": "Run", "reward": "£"}),
        (
            "t,traj,obs,note,act,rew,terminated\n"
            '1,7,"[1.5, 2]",,0,2,1\n0,8,[2.5  3. ],?,1,3,0\n0,7,"(0.5,1)",odd,1,1.5,0\n'
            "2,8,[4.5 5],,0,0,0\n1,8,[3.5 4],,0,4,0\n",
            {},
        ),
        (
            "episode,timestamp,obs,action,reward,done\n"
            "a,2024-02-01,[[1.5] [2]],0,2,1\nb,2024-01-01T10:00+02:00,[[2.5] [3]],1,3,0\n"
            "b,2024-01-01 09:30,[[4.5] [5]],,,0\na,2024-01-31,[[0.5] [1]],1,1.5,0\n"
            "b,2024-01-01 09:00,[[3.5] [4]],0,4,0\n",
            {},
        ),
        (
            "x,y,action,reward,done,timeout\n"
            "0.5,1,1,1.5,,\n1.5,2,0,2,1,\n2.5,3,1,3,,\n3.5,4,0,4,,\n4.5,5,1,9,1,1\n",
            {},
        ),
    ],
)
def test_other_ways_to_save_the_same_log(read, text, columns):
    assert read(text, columns).checksum() == read(PLAIN).checksum()


def test_next_observations_keep_every_row(read):
    logs = read("s,u,action,reward,Next S,u_next,done,truncated,prob\n1,2,0,1,3,4,1,1,0.25\n")
    assert logs.steps.next_observation["observation"].tolist() == [[3, 4]]
    assert (logs.steps.truncated.tolist(), logs.probability.tolist()) == ([True], [0.25])


def test_it_warns_of_last_rewards_that_are_left_out(read, caplog):
    assert read("episode,x,action,reward\n1,1,1,0\n1,2,1,9\n").steps.reward.tolist() == [0]
    assert "its last action and reward are left out" in caplog.text


def test_it_warns_of_times_that_it_cannot_put_in_order(read, caplog):
    logs = read("episode,time,x,action,reward,done\n1,23:00,1,1,5,0\n1,00:00,2,1,9,1\n")
    assert logs.steps.reward.tolist() == [5, 9] and "order in which they stand" in caplog.text


def test_what_gives_the_action_away_is_not_observed(read):
    logs = read("Unnamed: 0,x,action,log_prob,behavior_prob,reward,done\n0,1,1,-0.7,0.5,1,1\n")
    assert (logs.observed, logs.unused) == (["x"], ["Unnamed: 0", "log_prob"])
    assert logs.probability.tolist() == [0.5]
    assert read("state_of_charge,price,action,reward,done\n1,2,1,1,1\n").unused == ["price"]


def bandit(*actions, heading="action"):
    return f"x,{heading},reward,done\n" + "".join(f"0.5,{action},1,1\n" for action in actions)


def test_the_kinds_of_actions(read):
    def actions(*cells, heading="action", **options):
        logs = read(bandit(*cells, heading=heading), **options)
        return logs.spaces.action_space, logs.steps.action.tolist()

    assert actions(2, 1) == (Discrete(2, start=1), [[1], [0]])
    assert actions(3, 1, continuous=False) == (Discrete(3, start=1), [[2], [0]])
    assert actions(3, 1, continuous=True) == (Box(1, 3, (1,)), [[1], [-1]])
    assert actions(0.5, 1.5, 1) == (Box(0.5, 1.5, (1,)), [[-1], [1], [0]])
    assert actions("0,1", "1,0", heading="action_0,action_1")[0] == MultiDiscrete([2, 2])
    space, numbers = actions("Stay", "go", " STAY")
    assert (space.spell([1]), numbers) == ("Stay", [[1], [0], [1]])
    assert actions(30, 10, labels=["10", "20", "30"])[1] == [[2], [0]]


def test_the_checksum_covers_what_the_actions_mean(read):
    assert read(bandit(0.5, 1.5)).checksum() != read(bandit(0.5, 2.5)).checksum()


def test_a_simulator_gives_the_spaces(read):
    spaces = Spaces(Dict(a=Box(0, 9, (1,)), b=Discrete(5, start=1)), Box(-4, 4, (1,)))
    steps = read(PLAIN, spaces=spaces).steps
    assert steps.observation["observation.b"][:, 0].tolist() == [0, 1, 2, 3]
    assert steps.action[:, 0].tolist() == [0.25, 0, 0.25, 0]
    spaces = Spaces(Box(0, 1, (1,)), Discrete(2, start=5))
    logs = read(bandit("go", "stay"), spaces=spaces, labels=["stay", "go"])
    assert logs.steps.action.tolist() == [[1], [0]]


TWO = Spaces(Box(0, 9, (2,)), Discrete(2))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PLAIN.replace("2.5", "warm"), {}, "row 3: x holds warm, but should be a number"),
        (PLAIN.replace("1,1.5", "1,"), {}, "row 1: reward is empty"),
        (PLAIN.replace("1,1.5", "1,1e40"), {}, "row 1: the reward is not a finite number"),
        (PLAIN.replace("4,0,4", "4,,4"), {}, "row 4: action is empty"),
        (PLAIN.replace("2,1\n", "2,maybe\n"), {}, "row 2: done holds maybe"),
        (PLAIN.replace("b,2.5", ",2.5"), {}, "row 3: episode is empty"),
        (PLAIN.replace("reward", "gain"), {}, "no reward among its columns, episode, x, y"),
        (PLAIN.replace("x,y", "x,rew"), {}, "rew and reward could each be the reward"),
        (PLAIN.replace("x,y", "x,prob"), {}, "row 2: the action's probability is above 1"),
        (PLAIN, {"columns": {"action": "move"}}, "has no column move"),
        (PLAIN, {"spaces": Spaces(Box(0, 9, (3,)), Discrete(2))}, "2 numbers .x and y., but"),
        (PLAIN.replace("3,1,3", "3,2,3"), {"spaces": TWO}, "row 3: the action is not in Discrete"),
        (bandit("go"), {"spaces": TWO}, "memory.labels"),
        (bandit("go", "wait"), {"labels": ["go"]}, "row 2: action holds wait"),
        (bandit(0, 10**6), {"continuous": False}, r"list them in memory.labels\.$"),
        (bandit(-1, 1), {}, "those that it skips are choices too, memory.continuous=false"),
        (bandit("go"), {"continuous": True}, "row 1: action holds go, but should be a number"),
        ("t,x,action,reward,done\n0,1,1,1,0\n1,1,1,1,0\n0,1,1,1,1\n", {}, "row 3: its episode"),
        ("episode,t,x,action,reward\n1,1,1,1,1\n1,,1,1,1\n", {}, "row 2: t is empty"),
        ("x,action,reward\n1,1,1\n", {}, "does not show where episodes end"),
        ("x,y,next_x,action,reward,done\n1,1,1,1,1,1\n", {}, "no next value for y"),
        ("x,action,reward,done,prob\n1,1,1,1,0\n", {}, "probability should be a number above 0"),
        ("episode,step,x,action,reward\n1,0,1,1,1\n1,0,1,1,1\n", {}, "row 2: its episode already"),
        ("episode,x,action,reward\n1,1,1,1\n", {}, "no row that terminates or is followed"),
        ("episode,x,action,reward\n", {}, "log.csv"),
    ],
)
def test_a_fault_is_named_with_its_row(read, text, options, message):
    with pytest.raises(RlexpError, match=message):
        read(text, **options)


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1, max_size=4), st.randoms())
def test_rows_in_any_order_make_the_same_episodes(read, episodes, random):
    rows = [
        (name, step, 10 * name + step, 0, step, ends and step == length)
        for name, (length, ends) in enumerate(episodes)
        for step in range(length + 1)
    ]
    random.shuffle(rows)
    table = pd.DataFrame(rows, columns=["episode", "step", "x", "action", "reward", "terminated"])
    logs = read(table.to_csv())
    x, then = logs.steps.observation["observation"], logs.steps.next_observation["observation"]
    assert sorted(logs.lengths) == sorted(length + ends for length, ends in episodes)
    assert (x[logs.starts] % 10 == 0).all() and (x[:, 0] % 10 == logs.steps.reward).all()
    np.testing.assert_array_equal(then[~logs.steps.terminated], x[~logs.steps.terminated] + 1)
