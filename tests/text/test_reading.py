import numpy as np
import pytest
import torch

from rlexp.core.text import words
from rlexp.networks.text import READERS, TextSettings, Vocabulary

SETTINGS = TextSettings(text_size=4, vocabulary=400)


def numbers(vocabulary, *texts, learning=True):
    return vocabulary.number(np.array(texts, object), 4, learning).tolist()


def test_words_ignore_case_and_spacing_and_keep_marks():
    assert words(" Don't  EAT\nÄpfel!") == ("don", "'", "t", "eat", "äpfel", "!")


def test_only_training_adds_words_and_unknown_ones_are_left_out(caplog):
    vocabulary = Vocabulary(3)
    assert numbers(vocabulary, "a b a", "") == [[1, 2, 1, 0], [0, 0, 0, 0]]
    assert numbers(vocabulary, "c B", learning=False) == [[2, 0, 0, 0]]
    assert numbers(vocabulary, "d d a") == [[3, 3, 1, 0]] and not caplog.text
    assert numbers(vocabulary, "e a") == [[1, 0, 0, 0]] and "is full" in caplog.text
    assert numbers(vocabulary, "b a d d a b") == [[2, 1, 1, 2]] and "4 in all" in caplog.text


def test_the_lstm_gives_the_mean_over_each_texts_own_words():
    reader, texts = READERS["lstm"](SETTINGS), [[300, 2, 5], [7], [300, 2, 5], []]
    padded = torch.tensor([text + [0] * (6 - len(text)) for text in texts], dtype=torch.int16)
    alone = [reader.lstm(reader.vectors(torch.tensor(text)))[0].mean(0) for text in texts[:3]]
    torch.testing.assert_close(reader(padded), torch.stack([*alone, torch.zeros(4)]))
    torch.testing.assert_close(reader(padded.view(2, 2, 6)), reader(padded).view(2, 8))


def test_a_bag_of_words_sums_their_vectors():
    reader = READERS["words"](SETTINGS)
    vectors = reader.vectors.weight
    expected = (3 * vectors[5] + vectors[300]) / 2
    torch.testing.assert_close(reader(torch.tensor([[5, 300, 5, 5, 0]]))[0], expected)


@pytest.mark.parametrize(("kind", "tells"), [("lstm", True), ("bigrams", True), ("words", False)])
def test_which_readers_tell_the_order_of_words(kind, tells):
    first, second = READERS[kind](SETTINGS)(torch.tensor([[1, 2, 3, 4, 0], [1, 4, 3, 2, 0]]))
    assert torch.allclose(first, second) != tells
