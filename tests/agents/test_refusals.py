"""What makes no sense is refused with the reason. The docs' table has the other combinations."""

import pytest

from rlexp import RlexpError
from tests.support.toy_runs import build, shipped
from tests.support.toy_tasks import Needle


@pytest.mark.parametrize(
    ("name", "kind", "choice", "advice"),
    [
        ("dqn", "memory", "rollout", "memory=replay"),
        ("ppo", "memory", "replay", "memory=rollout"),
        ("ppo", "exploration", "greedy", "=stochastic"),
        ("acer", "exploration", "epsilon_greedy", "=stochastic"),
        ("dqn", "exploration", "bootstrapped", "agent=bootstrapped_dqn"),
        ("dfp", "exploration", "ucb", "an ensemble"),
        ("td3", "exploration", "stochastic", "exploration=additive_noise"),
        ("naf", "exploration", "epsilon_greedy", "exploration=additive_noise"),
        ("dqn", "exploration", "ornstein_uhlenbeck", "exploration=epsilon_greedy"),
    ],
)
def test_parts_that_do_not_suit_the_agent(name, kind, choice, advice):
    with pytest.raises(RlexpError, match=advice):
        build(name, **{kind: shipped(kind, choice)})


@pytest.mark.parametrize(
    ("name", "continuous", "advice"),
    [("sac", False, "continuous actions.*agent=dqn"), ("dqn", True, "discrete actions.*agent=sac")],
)
def test_actions_of_the_other_kind(name, continuous, advice):
    with pytest.raises(RlexpError, match=advice):
        build(name, environment={"continuous": continuous})


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("dqn", {"atoms": 11}, "agent.atoms=11 would have no effect.*agent.head"),
        ("qr_dqn", {"value_range": [0, 1]}, "agent.value_range=.*agent.head=categorical"),
        ("dqn", {"member_share": 0.5}, "agent.member_share=0.5 .*agent.members"),
        ("dqn", {"persistent": False}, "agent.persistent=false .*agent.advantage_learning"),
        ("acer", {"n_step": 3}, "agent.n_step=3 .*agent.sequence_length"),
        ("dfp", {"gamma": 0.9}, "agent.gamma=0.9 .*agent.horizons"),
        ("dfp", {"horizons": [1]}, "as many agent.horizon_weights"),
        ("dfp", {"horizon_weights": [0, 0]}, "not all 0"),
        ("dfp", {"measurements": "health"}, "among: observation"),
        ("dfp", {"measurements": "observation"}, "3 numbers in agent.goal"),
        ("dfp", {"measurements": "observation", "reward_clip": 1}, "agent.reward_clip=1"),
        ("a2c", {"recurrent": "gru", "sequence_length": 21}, "agent.rollout_steps is shorter"),
        ("wolpertinger", {"grid": [2, 2]}, "multiply to 2 actions"),
    ],
)
def test_settings_that_would_do_nothing_or_do_not_fit(name, settings, message):
    with pytest.raises(RlexpError, match=message):
        build(name, agent=settings)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("environment=bandits agent=greedy exploration=epsilon_greedy", "exploration=greedy"),
        ("environment=chain agent=tabular_q exploration=boltzmann", "exploration=greedy"),
        ("environment=bandits agent=thompson agent.optimism=5", "agent.rule=ucb"),
        ("environment=bandits agent=thompson agent.gamma=0.9", "agent.gamma=0"),
        (
            "environment=bitflip agent=dqn memory=hindsight agent.recurrent=gru "
            "agent.sequence_length=1",
            "which hindsight would change",
        ),
    ],
)
def test_commands_that_would_not_do_what_they_say(train, line, message):
    with pytest.raises(RlexpError, match=message):
        train(*line.split())


def test_dictionaries_that_are_too_large_to_search():
    with pytest.raises(RlexpError, match="entries of at most 1,000"):
        build("nec", Needle, agent={"entries": 5000})


def test_a_preset_can_lose_its_memory_with_a_warning(caplog):
    build("acer", agent={"sequence_length": 4})
    build("ppo", agent={"recurrent": "gru", "recurrent_size": 8})
    build("ppo", agent={"recurrent": None, "recurrent_size": 8})
    assert caplog.messages == [
        "Without agent.recurrent there is no use for agent.recurrent_size=8."
    ]


def test_value_bounds_the_wrong_way_round():
    with pytest.raises(RlexpError, match="min_value below"):
        build("td3", agent={"min_value": 1, "max_value": 0})
