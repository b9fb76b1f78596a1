import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlexp.core.steps import PICKS, STATE
from rlexp.memories.windows import as_sequences, windows
from tests.support.memories import HISTORIES, SEEN, Played, unfiltered


def test_windows_lie_side_by_side_and_padding_has_no_weight():
    memory = Played(20).add_episode(5).add_episode(1).memory
    rows, weights = windows(memory, np.array([[1, 4, 5]]), np.array([[1, 0.5, 1]]), 3)
    assert rows.tolist() == [[0, 3, 5, 1, 4, 5, 2, 4, 5]]
    assert weights.tolist() == [[1, 0.75, 3, 1, 0.75, 0, 1, 0, 0]]


@given(HISTORIES, st.integers(1, 5))
def test_episodes_are_cut_from_their_starts_and_every_row_counts_alike(history, length):
    for played in history.play():
        drawn = np.array(list(played.kept))[:, None]
        rows, weights = windows(played.memory, drawn, np.ones(drawn.shape), length)
        for step, window, weight in zip(played.kept.values(), rows, weights, strict=True):
            before, ahead = played.around(step)
            start = len(before) // length * length
            assert window[weight > 0].tolist() == played.rows(before + ahead)[start:][:length]
        assert np.bincount(rows.ravel(), weights.ravel()) == pytest.approx(length)


def test_weights_undo_priorities_in_windows_too():
    played = Played(20, draw="prioritized", priority_exponent=1, importance=1)
    memory = played.add_episode(5).add_episode(1).add_episode(2).memory
    memory.prioritize(np.arange(8), np.array([1, 4, 2, 1, 3, 1, 4, 4]))
    drawn = memory.draw(1, 100_000)
    rows, weights = windows(memory, drawn, memory.weights(drawn, 0), 3)
    totals = np.bincount(rows.ravel(), weights.ravel())
    assert totals == pytest.approx(totals.mean(), rel=0.05)


@given(HISTORIES, st.integers(1, 4), st.integers(1, 4))
def test_a_sequence_leads_from_its_windows_start_to_each_next_observation(history, length, n_step):
    *_, played = history.play()
    memory, count = played.memory, 3
    drawn = memory.draw(2, count)
    rows, _ = windows(memory, drawn, np.ones(drawn.shape), length)
    flat = memory.gather(rows, 0.5, n_step, unfiltered)
    flat.extras[STATE] = flat.extras["note"][..., None]
    batch = as_sequences(memory, flat, rows, length, n_step)

    assert STATE not in batch.extras
    for line in range(2):
        firsts = [played.kept[row] for row in rows[line, :count]]
        for observation in batch.observation, batch.next_observation:
            assert observation[STATE][line, :, 0].tolist() == [-step.number for step in firsts]
        sequences = batch.next_observation[SEEN][line].reshape(-1, count).T
        for first, sequence in zip(firsts, sequences, strict=True):
            ahead = played.around(first)[1][: length + n_step - 1]
            wanted = [first.number, *(step.number + 0.5 for step in ahead)]
            assert sequence[: len(wanted)].tolist() == wanted
        picks = batch.next_observation[PICKS][line]
        assert (
            batch.next_observation[SEEN][line, picks] == flat.next_observation[SEEN][line]
        ).all()
        assert (picks % count == np.arange(count * length) % count).all()
