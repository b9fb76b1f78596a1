import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from rlexp.core.spaces import Spaces
from rlexp.core.steps import BATCH_SIZES, PICKS, STARTS, STATE
from rlexp.networks.encoders import Encoder
from rlexp.networks.recurrent import CELLS
from rlexp.networks.text import TextSettings

WIDTH, SIZE = 3, 5
# torch's class, and where each of its gates stands among ours.
TWINS = {"gru": (nn.GRU, [1, 0, 2]), "lstm": (nn.LSTM, [1, 0, 2, 3])}
pytestmark = pytest.mark.parametrize("kind", CELLS)


def with_twin(kind):
    torch.manual_seed(0)
    ours = CELLS[kind](
        Encoder(Spaces(Box(-9, 9, (WIDTH,)), Discrete(2)), TextSettings()), WIDTH, SIZE
    )
    nn.init.normal_(ours.bias)
    twin, order = TWINS[kind][0](WIDTH, SIZE), TWINS[kind][1]
    weights = {"weight_ih_l0": ours.from_input.weight, "weight_hh_l0": ours.from_state.weight}
    weights |= {"bias_ih_l0": ours.bias, "bias_hh_l0": 0 * ours.bias}
    twin.load_state_dict(
        {name: torch.cat([w.split(SIZE)[gate] for gate in order]) for name, w in weights.items()}
    )
    return ours, twin


def from_start(ours, count):
    return {STATE: torch.zeros(count, ours.state_size)}


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_packed_episodes_give_what_torch_gives_for_each_alone(kind, lengths):
    ours, twin = with_twin(kind)
    episodes = [torch.randn(length, WIDTH) for length in sorted(lengths, reverse=True)]
    packed = pack_sequence(episodes)
    seen = {"observation": packed.data, BATCH_SIZES: packed.batch_sizes}
    expected = pack_sequence([twin(episode)[0] for episode in episodes]).data
    torch.testing.assert_close(ours(seen | from_start(ours, len(lengths))), expected)


@given(starts=st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=10))
def test_a_window_forgets_at_each_start_and_so_do_its_gradients(kind, starts):
    ours, twin = with_twin(kind)
    starts, rows = torch.tensor(starts), torch.randn(len(starts), 2, WIDTH, requires_grad=True)
    found = ours(
        {"observation": rows.flatten(0, 1), STARTS: starts.flatten()} | from_start(ours, 2)
    )

    copies = []
    for copy in range(2):
        episodes = rows[:, copy].tensor_split(starts[:, copy].nonzero()[:, 0].tolist())
        copies.append(torch.cat([twin(episode)[0] for episode in episodes if len(episode)]))
    expected = torch.stack(copies, 1).flatten(0, 1)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), rows) for y in (found, expected)))


def test_steps_that_pass_the_state_on_equal_the_whole_sequence(kind):
    ours, twin = with_twin(kind)
    rows, state = torch.randn(7, 1, WIDTH), from_start(ours, 1)
    for row, expected in zip(rows, twin(rows)[0], strict=True):
        state = {STATE: ours.states({"observation": row} | state)}
        torch.testing.assert_close(ours.features(state[STATE]), expected)


def test_picks_choose_among_the_rows(kind):
    ours, twin = with_twin(kind)
    rows, picks = torch.randn(4, WIDTH), torch.tensor([3, 3, 0])
    found = ours({"observation": rows, PICKS: picks} | from_start(ours, 1))
    torch.testing.assert_close(found, twin(rows)[0][picks])
