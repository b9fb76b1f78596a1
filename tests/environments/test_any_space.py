import re

import gymnasium
import pytest

import rlexp
from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from tests.support.gym_envs import IMAGES, AnySpaces, chosen
from tests.support.runs import SMALL_AGENTS

BRIEF = "schedule.heatup=16", "schedule.train=32", "schedule.test_episodes=1"
CASES = [
    *[(agent, name, name) for agent in ("ppo", "dqn") for name in ("shifted", "multi", "binary")],
    *[(agent, "nested", name) for agent in ("ppo", "sac") for name in ("offset", "equal")],
    *[(agent, "double", "double") for agent in ("ppo", "sac")],
    *[("ppo", "vector", name) for name in ("infinite", "largest")],
    *[
        pytest.param(agent, name, actions, marks=[pytest.mark.full] if "84" in name else [])
        for agent, actions in [("ppo", "two"), ("dqn", "two"), ("sac", "vector")]
        for name in IMAGES
    ],
]


def with_spaces(observations, actions):
    kwargs = f"+environment.kwargs={{observations:{observations},actions:{actions}}}"
    return *chosen(AnySpaces), kwargs, *BRIEF


@pytest.mark.parametrize(("agent", "observations", "actions"), CASES)
def test_a_space_trains_and_reloads(train, agent, observations, actions):
    result = train(*SMALL_AGENTS[agent], *with_spaces(observations, actions))
    env = AnySpaces(observations, actions)
    assert result.updates
    assert rlexp.load_policy(result.folder).act(env.reset(seed=0)[0]) in env.action_space


@pytest.mark.parametrize("actions", ["infinite", "largest"])
def test_a_squashing_agent_refuses_unbounded_actions(train, actions):
    with pytest.raises(RlexpError, match="bound"):
        train(*SMALL_AGENTS["sac"], *with_spaces("vector", actions))


@pytest.mark.parametrize("name", IMAGES)
def test_a_pixel_takes_one_byte(name):
    env = AnySpaces(name)
    blank = Spaces(env.observation_space, env.action_space).blank_observation(1)
    assert blank["observation"].nbytes == env.observation_space.low.size


@pytest.mark.parametrize(
    "id",
    [
        pytest.param(id, marks=[] if id in ("Blackjack-v1", "Taxi-v4") else [pytest.mark.full])
        for id, spec in gymnasium.registry.items()
        if "gymnasium" in str(getattr(spec.entry_point, "__module__", spec.entry_point))
    ],
)
def test_a_registered_environment_trains(train, id):
    task = "environment=gym", f"environment.id={id}", "environment.max_steps=10"
    try:
        result = train(*task, *SMALL_AGENTS["ppo"], *BRIEF)
    except RlexpError as error:
        if re.search("No module named|gymnasium-robotics|shimmy|only supported on", str(error)):
            pytest.skip(str(error))  # a missing dependency or a retired id
        raise
    assert result.updates
