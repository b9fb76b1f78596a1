from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.core.text import words
from rlexp.domains.text import home
from rlexp.domains.text.home import Home
from rlexp.domains.text.world_file import read_world

SHIPPED = Path(home.__file__).with_suffix(".yaml")
ROOMS = ["living room", "garden", "kitchen", "bedroom"]
WINS = ["watch tv", "exercise bike", "eat apple", "sleep bed"]
NEEDS = ["bored", "unfit", "hungry", "sleepy"]
CLOCKWISE = ["go east", "go south", "go west", "go north"]
ANTICLOCKWISE = ["go south", "go west", "go north", "go east"]
SMALL = """\
map: [[hall, cellar]]
rooms:
  hall: {descriptions: [A hall.]}
  cellar:
    descriptions: [It is dark.]
    needs: {thirsty: drink old wine, cold: light fire}
quest: You are {need}.
"""


def started(copies=1, **settings):
    game = Home(Home.Settings(num_envs=copies, **settings))
    game.reset(EpisodeSeeds(0, Purpose.TRAINING))
    return game


def command(game, *commands):
    split = [each.split(" ", 1) for each in commands]
    return game.step(np.array([[game.verbs.index(v), game.objects.index(o)] for v, o in split]))


def best_command(game, text):
    """From the text alone."""
    room = next(n for n, room in enumerate(game.world.descriptions) if text.startswith(tuple(room)))
    turn = (NEEDS.index(words(text)[-2]) - room) % 4
    return [WINS, CLOCKWISE, CLOCKWISE, ANTICLOCKWISE][turn][room]


def play_best(game, steps):
    episodes = []
    for _ in range(steps):
        texts = game.observation["observation"]
        episodes += command(game, *(best_command(game, text) for text in texts))[1]
    return [episode.measures for episode in episodes if episode.number < game.copies]


def test_best_play_takes_two_steps_and_returns_99_hundredths():
    game = started(2000)
    assert (len(game.verbs), len(game.objects)) == (5, 8)
    played = play_best(game, 3)
    assert len(played) == 2000
    assert np.mean([each["length"] for each in played]) == pytest.approx(2, abs=0.05)
    assert np.mean([each["return"] for each in played]) == pytest.approx(0.99, abs=0.001)


def test_only_the_order_of_words_tells_the_twelve_quests_apart():
    texts = set(started(3000).observation["observation"])
    assert len(texts) == 4 * 3 * 12
    assert len({tuple(sorted(words(text))) for text in texts}) == len(texts) // 2


@pytest.mark.parametrize(
    ("said", "reward", "room"),
    [
        ("go east", -0.01, "garden"),
        ("go north", -0.1, "living room"),
        ("watch tv", -0.01, "living room"),
        ("eat apple", -0.1, "living room"),
        ("eat tv", -0.1, "living room"),
        ("go tv", -0.1, "living room"),
    ],
)
def test_a_hungry_player_in_the_living_room(said, reward, room):
    game = started()
    game.rooms[:], game.needs[:] = 0, 2
    transition, _ = command(game, said)
    assert (transition.reward[0], transition.terminated[0]) == (reward, False)
    assert ROOMS[game.rooms[0]] == room


def test_it_redraws_the_description_and_truncates_at_twenty_steps():
    game = started()
    steps = [command(game, "eat north") for _ in range(20)]
    assert len({transition.next_observation["observation"][0] for transition, _ in steps}) == 3
    ((_, measures, truncated),) = [episode for _, ended in steps for episode in ended]
    assert truncated and measures == {"success": 0, "return": pytest.approx(-2), "length": 20}


def test_four_quests_in_a_row_pay_one_each():
    for each in play_best(started(50, quests=4), 12):
        assert each["success"] == 1
        assert each["return"] == pytest.approx(4 - 0.01 * (each["length"] - 4))
    with pytest.raises(RlexpError, match="has 4 needs"):
        started(quests=5)


def test_a_layout_moves_the_doors_and_nothing_else():
    usual = read_world(SHIPPED)
    moved = read_world(SHIPPED, [["Kitchen", "living room", "garden"], [None, "bedroom"]])
    assert moved.doors == [
        {"east": 1, "south": 3, "west": 2},
        {"west": 0},
        {"east": 0},
        {"north": 0},
    ]
    assert (moved.descriptions, moved.needs) == (usual.descriptions, usual.needs)


def world(folder, text, encoding="utf-8"):
    (folder / "world.yaml").write_bytes(text.encode(encoding))
    return folder / "world.yaml"


def test_a_world_of_your_own_can_be_won(tmp_path):
    game = started(world=str(world(tmp_path, SMALL)))
    game.rooms[:], game.needs[:] = 0, 0
    assert (
        command(game, "go east")[0].next_observation["observation"]
        == "It is dark. You are thirsty."
    )
    assert command(game, "drink old wine")[1][0].measures["return"] == 0.99


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n\r\n", "utf-8-sig"),
        ("rooms:", "# a note\nRooms :", "utf-16"),
        ("[hall, cellar]", "[HALL, Cellar, null]", "utf-8"),
        ("[A hall.]", "A  hall.", "utf-8"),
        ("thirsty: drink old", "Thirsty: Drink  Old", "utf-8"),
        ("cellar", "no", "utf-8"),
    ],
)
def test_a_world_as_people_type_it_is_the_same_world(tmp_path, old, new, encoding):
    clean = read_world(world(tmp_path, SMALL))
    assert read_world(world(tmp_path, SMALL.replace(old, new), encoding)) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rooms:", "roms:", "the key roms. The nearest is rooms"),
        ("quest: You are {need}.", "", "lacks its quest"),
        ("[hall, cellar]", "[hall, celar]", "no room celar. The nearest is cellar"),
        ("[hall, cellar]", "[hall]", "lacks the room cellar"),
        ("[hall, cellar]", "[hall, cellar, hall]", "hall twice"),
        ("[hall, cellar]", "[hall, null, cellar]", "no doors lead from hall to cellar"),
        ("[[hall, cellar]]", "[hall, cellar]", "a list of rows"),
        ("  cellar:", "  Hall:", "line 4: Hall is there twice"),
        ("[A hall.]", "[]", "hall has no description"),
        ("[A hall.]", "[A sign: go away]", "holds a colon, quote it"),
        ("[A hall.]}", "[A hall.], needs: {cold: wear coat}}", "cold is met in two rooms"),
        ("light fire", "shiver", "cold in cellar should have one verb and one thing"),
        ("light fire", "go west", "kept for moving"),
        ("{need}", "{nead}", r"has \{nead\}"),
        ("{need}", "{{need}}", "a brace too many"),
        ("[A hall.]", "~", "hall has no description"),
        ("[It is dark.]", "\n    - It is dark.\n      - It is damp.", "indented alike"),
        ("{need}", "tired", r"with \{need\} in it"),
        ("You are {need}.", "{need} you are", "line 7: .* in quotes"),
        ("    needs", "\tneeds", "line 6: .* Indent with spaces"),
        ("It is dark.", "word " * 1024, "at most 1,024 words"),
    ],
)
def test_a_mistake_in_a_world_is_named(tmp_path, old, new, message):
    with pytest.raises(RlexpError, match=f"world.yaml.*{message}"):
        read_world(world(tmp_path, SMALL.replace(old, new)))


@given(st.integers(0, len(SMALL)), st.integers(0, 30), st.text("[]{}:,-&*!?'\" \na", max_size=4))
def test_a_damaged_world_is_read_or_refused(tmp_path_factory, start, cut, new):
    path = world(tmp_path_factory.getbasetemp(), SMALL[:start] + new + SMALL[start + cut :])
    try:
        assert read_world(path).needs
    except RlexpError as error:
        assert "world.yaml" in str(error)
