import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

from rlexp.core.errors import RlexpError
from rlexp.core.steps import MASK
from rlexp.filters import actions, observations
from tests.support import gym_envs as toys
from tests.support.gym_envs import play, started
from tests.support.runs import SMALL_AGENTS


def stock(name, **arguments):
    return {"_target_": f"gymnasium.wrappers.{name}", **arguments}


def ours(name, **arguments):
    return {"_target_": f"rlexp.filters.{name}", **arguments}


class Grid(toys.Toy):
    observation_space = Box(0, 5, (1, 2, 3))

    def observe(self):
        return [[[0, 1, 2], [3, 4, 5]]]


@pytest.mark.parametrize(
    ("wrapper", "arguments", "expected"),
    [
        (observations.Clip, {"low": 1, "high": 4}, [[[1, 1, 2], [3, 4, 4]]]),
        (observations.Crop, {"start": [0, 1, 0], "stop": [None, 2, 2]}, [[[3, 4]]]),
        (observations.MoveAxis, {"source": 2, "destination": 0}, [[[0, 3]], [[1, 4]], [[2, 5]]]),
        (observations.Select, {"indices": [2, 0]}, [[[2, 0], [5, 3]]]),
        (observations.Squeeze, {}, [[0, 1, 2], [3, 4, 5]]),
        (observations.ToUint8, {}, [[[0, 51, 102], [153, 204, 255]]]),
    ],
)
def test_an_observation_filter_changes_values_and_space_alike(wrapper, arguments, expected):
    env = wrapper(Grid(), **arguments)
    seen, _ = env.reset()
    assert seen.tolist() == expected
    assert seen in env.observation_space


def test_lists_stand_for_tuples_and_arrays():
    pytest.importorskip("cv2")
    wrappers = [stock("ResizeObservation", shape=[8, 6]), stock("GrayscaleObservation")]
    images = started(toys.AnySpaces, kwargs={"observations": "84x84x3"}, wrappers=wrappers)
    assert images.observation["observation"].shape == (1, 8, 6)
    rescale = stock("RescaleAction", min_action=[0.0], max_action=[1.0])
    assert started("Pendulum-v1", wrappers=[rescale]).spaces.action_space.low == 0


def test_a_stack_over_one_reused_array_holds_different_frames():
    environment = started(toys.Counting, wrappers=[stock("FrameStackObservation", stack_size=2)])
    play(environment, 1)
    assert environment.observation["observation"][0, :, 1].tolist() == [0, 1]


def test_a_box_is_restricted_and_discretised_from_the_command_line(train):
    wrappers = (
        "environment.wrappers=[{_target_:rlexp.filters.actions.Restrict,low:[0],high:1},"
        "{_target_:gymnasium.wrappers.DiscretizeAction,bins:3}]"
    )
    task = "environment=gym", "environment.id=Pendulum-v1", "schedule.train=32"
    assert train(*task, wrappers, *SMALL_AGENTS["dqn"]).updates
    assert actions.Restrict(gymnasium.make("Pendulum-v1"), 0, 1).action_space == Box(0, 1, (1,))


@pytest.mark.parametrize("through", ["info", "method", "observation"])
def test_masks_stay_right_through_filters(through):
    reverse = ours("actions.Subset", actions=list(range(1999, -1, -1)))
    wrappers = [reverse, stock("FrameStackObservation", stack_size=2), stock("FlattenObservation")]
    environment = started(toys.OneLegal, kwargs={"through": through}, wrappers=wrappers)
    bare = started(toys.OneLegal, kwargs={"through": through})
    for _ in range(7):
        assert np.array_equal(environment.observation[MASK], bare.observation[MASK][:, ::-1])
        play(environment, 1)
        play(bare, 1)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (ours("actions.Subset", actions=[5]), "members of Discrete"),
        (ours("actions.Restrict", low=0, high=1), "needs Box actions"),
        (ours("observations.ToUint8"), "finite low"),
        (stock("FrameStackObservation"), "stack_size"),
        (stock("AtariPreprocessing", terminal_on_life_loss=True), "whole game"),
    ],
)
def test_a_filter_that_does_not_fit_says_why(wrapper, message):
    with pytest.raises(RlexpError, match=message):
        started("CartPole-v1", wrappers=[wrapper])
