from unittest.mock import patch

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.core.context import Context
from rlexp.core.spaces import Spaces
from rlexp.core.steps import Transition
from rlexp.core.trees import map_leaves, stack, take
from rlexp.memories import frames, ring
from rlexp.memories.replay import ReplayMemory
from tests.support.memories import HISTORIES, Played, reloaded, unfiltered
from tests.support.runs import plain

VECTOR = Box(-np.inf, np.inf, (1,))


def pixels(*shape):
    return Box(0, 255, shape, np.uint8)


def make(space, capacity, copies=1, masked=False, **settings):
    context = Context(Spaces(space, Discrete(3), masked), copies, seed=0)
    return ReplayMemory(ReplayMemory.Settings(capacity=capacity, **settings), context)


def gather(memory, gamma=0.5, n_step=1):
    return memory.gather(np.arange(len(memory)), gamma, n_step, unfiltered)


def add(memory, before, after, reward=0, terminated=False, truncated=False):
    """One step of every copy, where the observation has a single leaf."""
    reward, terminated, truncated = (
        np.broadcast_to(each, len(before)) for each in (reward, terminated, truncated)
    )
    before, after = ({"observation": np.asarray(each)} for each in (before, after))
    action = np.zeros((len(reward), 1), int)
    memory.add(Transition(before, action, reward, terminated, truncated, after))


def film(memory, steps, episode_length, stacked=True):
    """Add random frames, in stacks that begin as copies of an episode's first frame."""
    rng, shape = np.random.default_rng(0), memory.spaces.observation_space.shape
    for step in range(steps):
        if step % episode_length == 0:
            image = rng.integers(256, size=shape, dtype=np.uint8)
            image[:] = image[0] if stacked else image
        after = rng.integers(256, size=shape, dtype=np.uint8)
        if stacked:
            after[:-1] = image[1:]
        add(memory, [image], [after], truncated=(step + 1) % episode_length == 0)
        image = after


def stored_pixels(memory):
    return sum(page.nbytes for page in memory.state_dict()["pools"]["observation"]["pages"])


@pytest.mark.parametrize(("terminated", "last_discounts"), [(False, [0.125, 0.25, 0.5]), (True, 0)])
@pytest.mark.parametrize(("copies", "episodes", "capacity"), [(1, 1, 10), (3, 5, 10)])
def test_n_step_returns_stop_at_the_end_of_an_episode(
    copies, episodes, capacity, terminated, last_discounts
):
    memory = make(VECTOR, capacity, copies)
    for _ in range(episodes):
        for t, reward in enumerate([1, 2, 4]):
            add(memory, [[t]] * copies, [[t + 1]] * copies, reward, terminated and t == 2, t == 2)

    batch = gather(memory, gamma=0.5, n_step=3)
    t = batch.observation["observation"][:, 0].astype(int)
    assert set(t) == {0, 1, 2}
    assert batch.reward.tolist() == np.array([3, 4, 4])[t].tolist()
    assert batch.discount.tolist() == np.broadcast_to(last_discounts, 3)[t].tolist()
    assert (batch.next_observation["observation"] == 3).all()


def test_each_reward_is_filtered_before_the_sum():
    memory = make(VECTOR, 10)
    for reward in 5, -7:
        add(memory, [[0]], [[0]], reward)
    assert memory.gather(np.array([[0, 1]]), 0.5, 2, np.sign).reward.tolist() == [[0.5, -1]]


def test_draws_cover_the_filled_rows_only():
    memory = make(VECTOR, 100, copies=3)
    add(memory, [[0]] * 3, [[0]] * 3)
    assert set(memory.draw(4, 50).ravel()) == {0, 1, 2}


@given(HISTORIES, st.integers(1, 5))
def test_walks_stay_within_what_is_kept_of_an_episode(history, most):
    for played in history.play():
        memory, rows = played.memory, np.array(list(played.kept))
        around = [[played.rows(side) for side in played.around(s)] for s in played.kept.values()]
        behind = [[ahead[0], *before[::-1]] for before, ahead in around]
        ahead = [ahead for _, ahead in around]
        for walk, ways in (memory.forwards, ahead), (memory.backwards, behind):
            for limit, stop in (None, None), (most, most + 1):
                wanted = [(way[:stop][-1], len(way[:stop]) - 1) for way in ways]
                assert list(zip(*walk(rows, limit), strict=True)) == wanted
        paths, real = memory.paths(rows, most)
        assert paths.tolist() == [(way + way[-1:] * most)[:most] for way in ahead]
        assert real.tolist() == [[i < len(way) for i in range(most)] for way in ahead]
        assert memory.recent().tolist() == played.rows(played.steps[-history.copies :])
        notes = memory.gather(rows, 1, most, unfiltered).extras["note"]
        assert notes.tolist() == [-step.number for step in played.kept.values()]


@pytest.mark.parametrize(
    ("idle", "option"),
    [
        ({"priority_exponent": 0.5}, {"draw": "prioritized"}),
        ({"importance": 1}, {"draw": "prioritized"}),
        ({"balance_by": "reward"}, {"draw": "balanced"}),
        ({"hindsight_share": 0.5}, {"hindsight": "final"}),
    ],
)
def test_a_setting_without_its_option_is_reported(idle, option, caplog):
    Played(10, **ReplayMemory.Settings().model_dump(exclude={"capacity"}))
    Played(10, **idle, **option)
    assert not caplog.messages
    Played(10, **idle)
    [message] = caplog.messages
    assert message.startswith(f"memory.{min(idle)} has no effect without memory.{min(option)}")


MIXED = Dict(
    stack=pixels(3, 5, 5),
    colour_stack=pixels(2, 5, 5, 3),
    photo=pixels(5, 5, 3),
    depth=Box(0, 1, (2, 5, 5)),
    vector=VECTOR,
)


class Model:
    """Whole transitions in a list, made of few values so that frames often match by chance."""

    def __init__(self, spaces, capacity, copies, seed):
        self.blank = take(spaces.blank_observation(1), 0)
        self.capacity, self.rng = capacity, np.random.default_rng(seed)
        self.rows = []  # each with its episode
        self.playing = [self.begin() for _ in range(copies)]

    def random(self):
        def layers(blank):
            values = self.rng.integers(3, size=len(blank)).astype(blank.dtype)
            return np.broadcast_to(values, blank.T.shape).T.copy()

        return map_leaves(layers, self.blank)

    def begin(self):
        return [], self.random()

    def step(self, copy, event):
        (episode, before), after = self.playing[copy], self.random()
        if event == "jump":  # it does not start where the last step ended
            before = self.random()
        if event != "scramble":
            for key in "observation.stack", "observation.colour_stack", "observation.depth":
                after[key][:-1] = before[key][1:]
        ends = event in ("terminate", "both"), event in ("truncate", "both")
        row = Transition(before, self.rng.integers(3, size=1), self.rng.integers(9), *ends, after)
        self.rows.append((episode, len(episode)))
        episode.append(row)
        self.playing[copy] = self.begin() if any(ends) else (episode, after)
        return row

    def batch(self, gamma, n_step):
        kept = {}
        for number, (episode, t) in enumerate(self.rows):
            ahead = episode[t : t + n_step]
            reward = sum(gamma**i * row.reward for i, row in enumerate(ahead))
            discount = 0 if ahead[-1].terminated else gamma ** len(ahead)
            first, last = ahead[0], ahead[-1]
            row = first.observation, first.action, reward, discount, last.next_observation, 1, {}
            kept[number % self.capacity] = row
        return stack(list(kept.values()))


EVENTS = st.sampled_from(["go"] * 6 + ["terminate", "truncate", "both", "jump", "scramble"])
TURNS = st.tuples(st.lists(EVENTS, min_size=4, max_size=4), st.booleans(), st.booleans())


@given(
    copies=st.integers(1, 4),
    spare=st.integers(1, 14),
    n_step=st.integers(1, 5),
    turns=st.lists(TURNS, min_size=6, max_size=16),
    seed=st.integers(0, 99),
)
@patch.object(frames, "_PAGE_BYTES", 200)
def test_rows_equal_those_of_a_plain_list(copies, spare, n_step, turns, seed):
    arguments = MIXED, copies + spare, copies, True
    memory, unbroken = make(*arguments), make(*arguments)
    model = Model(memory.spaces, copies + spare, copies, seed)
    for number, (events, cut, reload) in enumerate(turns):
        transition = stack([model.step(copy, events[copy]) for copy in range(copies)])
        for each in memory, unbroken:
            each.add(transition)
        if cut and number % 3 == 0:
            model.playing = [model.begin() for _ in range(copies)]
            for each in memory, unbroken:
                each.cut_episodes()
        if reload and number % 3 == 1:
            memory = reloaded(memory, make(*arguments))
        np.testing.assert_equal(tuple(gather(memory, 0.5, n_step)), model.batch(0.5, n_step))
        np.testing.assert_equal(memory.draw(3), unbroken.draw(3))
    assert plain(memory.state_dict()) == plain(unbroken.state_dict())


@pytest.mark.parametrize("shape", [(4, 84, 84), (4, 12, 12, 3)])
def test_a_stack_costs_one_frame_a_step_and_one_more_an_episode(shape):
    memory = make(pixels(*shape), 100)
    film(memory, steps=60, episode_length=20)
    assert stored_pixels(memory) == 63 * np.prod(shape[1:])


@pytest.mark.parametrize("shape", [(84, 84), (84, 84, 3), (3, 84, 84), (7, 7, 3), (40, 50, 50)])
def test_a_pixel_costs_one_byte(shape):
    memory = make(pixels(*shape), 100)
    film(memory, steps=60, episode_length=20, stacked=False)
    assert stored_pixels(memory) == 63 * np.prod(shape)
    observation = gather(memory).observation["observation"]
    assert (observation.shape, observation.dtype) == ((60, *shape), np.uint8)


@pytest.mark.parametrize("stacked", [True, False])
@pytest.mark.parametrize("episode_length", [1, 7, 10_000])
def test_size_is_flat_once_full(episode_length, stacked):
    sizes = []
    for steps in 100, 500:
        memory = make(pixels(4, 8, 8), 30)
        film(memory, steps, episode_length, stacked)
        sizes.append(stored_pixels(memory))
    assert sizes[0] == sizes[1]


@pytest.fixture
def eight_gigabytes(monkeypatch):
    monkeypatch.setattr(ring, "installed_bytes", lambda: 8e9)


@pytest.mark.usefixtures("eight_gigabytes")
class TestOnASmallMachine:
    def test_too_many_vectors_are_refused_with_their_size(self):
        # Two observations of 400 bytes, an action and two links of 8, a reward of 4 and two flags.
        with pytest.raises(RlexpError, match=r"830\.0 GB, but this machine has 8\.0 GB"):
            make(Box(0, 1, (100,)), 10**9)

    @pytest.mark.parametrize(
        ("settings", "size"),
        [
            ({"draw": "prioritized"}, 9.6),
            ({"whole_episodes": True}, 9.6),
            ({"draw": "balanced"}, 12.4),
        ],
    )
    def test_what_draws_the_rows_is_counted(self, settings, size):
        assert make(VECTOR, 2 * 10**8).bytes_when_full == 7.6e9
        with pytest.raises(RlexpError, match=f"at least {size} GB"):
            make(VECTOR, 2 * 10**8, **settings)

    def test_extras_are_counted(self):
        with pytest.raises(RlexpError, match=r"10\.6 GB"):
            make(VECTOR, 10**7).reserve({"state": np.zeros((1, 256), np.float32)})

    def test_too_many_frames_are_refused_with_their_size(self):
        with pytest.raises(RlexpError, match=r"14\.2 GB"):
            make(pixels(4, 84, 84), 2_000_000)

    def test_a_million_stacks_fit(self):
        memory = make(pixels(4, 84, 84), 1_000_000)
        film(memory, steps=200, episode_length=50)
        assert 7.056e9 < memory.bytes_when_full < 7.5e9

    def test_channels_that_are_no_stack_are_refused_at_the_first_step(self):
        memory = make(pixels(3, 84, 84), 1_000_000)
        with pytest.raises(RlexpError, match=r"21\.2 GB"):
            film(memory, steps=1, episode_length=50, stacked=False)

    def test_a_blank_start_does_not_hide_the_size(self):
        memory, blank = make(pixels(3, 84, 84), 1_000_000), np.zeros((1, 3, 84, 84), np.uint8)
        add(memory, blank, blank)
        with pytest.raises(RlexpError, match=r"Lower memory\.capacity"):
            film(memory, steps=5, episode_length=50, stacked=False)


def test_a_run_too_large_is_refused_before_it_writes(train, tmp_path):
    with pytest.raises(RlexpError, match=r"replay memory needs at least [\d,.]+ GB"):
        train("environment=cartpole", "agent=dqn", "memory.capacity=1e13")
    assert not list(tmp_path.iterdir())


def test_capacity_must_exceed_the_copies():
    with pytest.raises(RlexpError, match=r"larger than environment\.num_envs"):
        make(VECTOR, 4, copies=4)
