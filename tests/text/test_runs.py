import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

import rlexp
from rlexp import RlexpError
from rlexp.core.steps import MASK
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.domains.text import home
from rlexp.domains.text.textworld import TextWorld
from tests.support.boards import events
from tests.support.gym_envs import Signpost, chosen
from tests.support.mishaps import assert_same_run, trap
from tests.support.runs import SMALL_AGENTS

SHIPPED = Path(home.__file__).with_suffix(".yaml")
SHORT = ["schedule.heatup=40", "schedule.train=240", "schedule.checkpoint_every=100"]
QUIET = "tensorboard.word_map=false"
HOME = ["environment=home", "environment.num_envs=2", *SMALL_AGENTS["dqn"], *SHORT, QUIET]
SIGNPOST = [*chosen(Signpost), "environment.num_envs=2", *SMALL_AGENTS["dqn"], *SHORT, QUIET]
TEXTWORLD = [*HOME[1:], "environment=textworld", "test_environment.max_steps=3"]
needs_textworld = pytest.mark.skipif(not find_spec("textworld"), reason="needs the extra")
full = pytest.mark.full


@pytest.mark.parametrize(
    "overrides",
    [
        [*HOME, "memory=history", "memory.positive_share=0.25", "memory.with_actions=true"],
        [*SIGNPOST, "agent.text_encoder=bigrams"],
        pytest.param([*SIGNPOST, "environment.workers=2"], marks=full),
        pytest.param([*HOME, "agent.text_encoder=words", "backend=compiled"], marks=full),
        pytest.param(TEXTWORLD, marks=[full, needs_textworld]),
    ],
    ids=["history", "gymnasium", "workers", "compiled", "textworld"],
)
def test_a_run_resumes_exactly(overrides, train, tmp_path):
    overrides = [*overrides, "memory.capacity=75", trap(200, tmp_path / "order")]
    unbroken = train(*overrides)
    (tmp_path / "order").write_text("raise")
    with pytest.raises(RuntimeError, match="the trap"):
        train(*overrides, f"hydra.run.dir={tmp_path / 'broken'}")
    assert_same_run(rlexp.resume(tmp_path / "broken", quiet=True).folder, unbroken.folder)


@pytest.mark.parametrize("agent", ["dqn", "ppo"])
def test_a_loaded_policy_reads_strings_with_unknown_words(train, agent):
    task = *chosen(Signpost), "environment.num_envs=4", QUIET
    result = train(*task, *SMALL_AGENTS[agent], "agent.lr=0.02", "schedule.train=700")
    policy = rlexp.load_policy(result.folder)
    for text, action in ("not left but right", 1), ("Not RIGHT, zounds, but left", 0):
        assert policy.act({"sign": text, "wind": [0.0]}) == action
    assert policy.act({"sign": "", "wind": [0.0]}) in (0, 1)
    assert "zounds" not in policy.vocabulary.numbers
    with pytest.raises(RlexpError, match=r"observation.sign .* not a string"):
        policy.act({"sign": 3, "wind": [0.0]})


def test_transcripts_and_the_word_map_are_logged_and_printed(train):
    result = train(*HOME, "tensorboard.word_map=true", "schedule.test_every=120")
    logged = events(result.folder)
    texts = [event.tensor_proto.string_val[0].decode() for event in logged.Tensors("test/text")]
    assert [text.count("Episode ") for text in texts] == [2, 2]
    assert len(logged.Images("words/observation/picture")) == 1

    evaluation = rlexp.evaluate(result.folder, episodes=5, transcripts=4)
    episodes = evaluation.transcripts.split("\n\n")
    assert evaluation.transcripts in str(evaluation)
    assert [each.count("\n> ") for each in episodes] == evaluation.measures["length"].values[:4]
    assert all(each.count("You are not") == each.count("\n> ") for each in episodes)


def test_a_games_text_stays_text(train):
    result = train(*SIGNPOST, "+environment.kwargs.odd=true", "tensorboard.word_map=true")
    (event,) = events(result.folder).Tensors("test/text")
    assert b"&lt;b&gt;$x^$" in event.tensor_proto.string_val[0]
    assert "\x1b" not in str(rlexp.evaluate(result.folder, episodes=1))


def test_an_encoder_alone_is_taken_over_with_its_vocabulary(train):
    source = rlexp.load_policy((first := train(*HOME)).folder)
    rearranged = [*HOME[1:], "environment=home_rearranged", "seed=1", "schedule.train=0"]
    second = train(
        *rearranged, "agent.vocabulary=300", f"init_from={first.folder}", "init_only=encoder"
    )
    taken = rlexp.load_policy(second.folder)
    assert source.vocabulary.numbers.items() <= taken.vocabulary.numbers.items()
    for name, weight in source.network.named_parameters():
        other = taken.network.get_parameter(name)
        assert torch.equal(weight[: len(other)], other) == name.startswith("encoder")
    with pytest.raises(RlexpError, match=r"only with agent.text_size=32"):
        train(*rearranged, f"init_from={first.folder}", "agent.text_size=8")


def test_a_policy_keeps_its_commands_and_refuses_a_world_with_others(train, tmp_path):
    world = tmp_path / "world.yaml"
    world.write_text(SHIPPED.read_text())
    folder = train(*HOME, f"environment.world={world}").folder
    policy = rlexp.load_policy(folder)
    assert policy.spell([0, 0]) == "eat apple"
    assert policy.act("A kettle hums.") in policy.spaces.action_space
    world.write_text(SHIPPED.read_text().replace("eat apple", "eat zucchini"))
    with pytest.raises(RlexpError, match=r"other actions .*zucchini"):
        rlexp.evaluate(folder)
    with pytest.raises(RlexpError, match="file has changed"):
        rlexp.resume(folder, ["schedule.train=300"], quiet=True)


@pytest.mark.parametrize(
    "overrides",
    [
        [*HOME, "agent.text_encoder=bigrams", "memory=history", "memory.with_actions=true"],
        pytest.param([*SIGNPOST, "memory=history", "memory.padding=first"], marks=full),
    ],
)
def test_an_export_takes_word_numbers_and_its_own_past(train, overrides):
    folder = train(*overrides).folder
    export = rlexp.export(folder)  # which checks itself against the policy
    known = json.loads(export.files["vocabulary"].read_text())
    assert known == rlexp.load_policy(folder).vocabulary.numbers
    assert "past_steps" in export.inputs and "next_past_steps" in export.outputs


@full
@needs_textworld
def test_textworlds_own_walkthrough_is_legal_and_wins():
    game = TextWorld(TextWorld.Settings())
    game.reset(EpisodeSeeds(0, Purpose.TRAINING))
    walkthrough = json.loads(game.files[0].with_suffix(".json").read_text())["metadata"]
    rewards = []
    for command in walkthrough["walkthrough"]:
        verb, rest = command.split(" ", 1)
        action = np.array([[game.verbs.index(verb), game.objects.index(rest)]])
        legal = game.observation[MASK][0]
        assert legal[action + game.spaces.actions.starts].all() and not legal.all()
        transition, ended = game.step(action)
        rewards.append(transition.reward[0])
    assert rewards == [0, 0, 0, 1] and ended[0].measures["success"] == 1
    game.close()


@needs_textworld
def test_a_file_that_is_no_game_is_refused(train):
    with pytest.raises(RlexpError, match=r"absent.z8 should be a .z8 file"):
        train(*TEXTWORLD, "environment.games=absent.z8")
