"""A policy's vocabulary, and the networks that read words."""

import logging
from itertools import islice
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.core.settings import Count, Settings, setting
from rlexp.core.text import LARGEST_VOCABULARY, words
from rlexp.core.trees import Array

log = logging.getLogger(__name__)
_PAIRS_FOR_EACH_WORD, _MULTIPLIER = 4, 40_503


class TextSettings(Settings):
    text_encoder: Literal["lstm", "words", "bigrams"] = setting(
        "lstm", "reads text in order, or as a bag of words or of pairs of words"
    )
    text_size: Count = setting(32, "the width of a word's vector and of a text's", gt=0, le=4096)
    vocabulary: Count = setting(
        2000, "the most words that it learns to know", gt=0, le=LARGEST_VOCABULARY
    )


class Vocabulary(nn.Module):
    """Words are numbered from 1 as training first meets them. Others are left out of a text."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.numbers: dict[str, int] = {}
        self._warned: set[str] = set()

    def number(self, texts: Array, length: int, learning: bool) -> Array:
        numbers, known = np.zeros((len(texts), length), np.int16), self.numbers
        for row, text in zip(numbers, texts, strict=True):
            said = words(text)
            if len(said) > length:
                self._warn(
                    f"Only the first and last of a text's words are read, {length:,} in all."
                )
                said = said[: length // 2] + said[length // 2 - length :]
            if learning:
                self._learn([word for word in said if word not in known])
            found = [known[word] for word in said if word in known]
            row[: len(found)] = found
        return numbers

    def _learn(self, new: list[str]) -> None:
        for word in new:
            if len(self.numbers) < self.size:
                self.numbers.setdefault(word, len(self.numbers) + 1)
            elif word not in self.numbers:
                self._warn(f"agent.vocabulary={self.size} is full, so new words are left out.")

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    def get_extra_state(self) -> list[str]:
        return list(self.numbers)

    def set_extra_state(self, state: list[str]) -> None:
        self.numbers = {word: n for n, word in enumerate(islice(state, self.size), start=1)}


class Reader(nn.Module):
    """A vector for each text. Texts that share a row, as frames do, get theirs side by side."""

    def __init__(self, entries: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(entries + 1, width)

    def forward(self, numbers: Tensor) -> Tensor:
        return self.read(numbers.long().flatten(0, -2)).reshape(numbers.shape[0], -1)

    def read(self, numbers: Tensor) -> Tensor:
        raise NotImplementedError


class InOrder(Reader):
    """The mean of an LSTM's outputs over the words (Narasimhan et al., 2015)."""

    # It reads each distinct text once, and only as far as its words go, which no fixed shape can.
    runs_eagerly = True

    def __init__(self, settings: TextSettings) -> None:
        super().__init__(settings.vocabulary, settings.text_size)
        self.lstm = nn.LSTM(settings.text_size, settings.text_size, batch_first=True)

    def read(self, numbers: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return self._mean_output(numbers)
        longest = max(1, int(numbers.any(0).sum()))
        distinct, places = numbers[:, :longest].unique(dim=0, return_inverse=True)
        return nn.functional.embedding(places, self._mean_output(distinct))

    def _mean_output(self, numbers: Tensor) -> Tensor:
        real = (numbers > 0).unsqueeze(-1)
        outputs, _ = self.lstm(self.vectors(numbers))
        return (outputs * real).sum(1) / real.sum(1).clamp(min=1)


class BagOfWords(Reader):
    def __init__(self, settings: TextSettings, entries_for_each_word: int = 1) -> None:
        super().__init__(settings.vocabulary * entries_for_each_word, settings.text_size)

    def read(self, numbers: Tensor) -> Tensor:
        # Counts times vectors, since a compiled look-up sums its gradients in no fixed order.
        real, vectors = (numbers > 0).float(), self.vectors.weight
        counts = real.new_zeros(numbers.shape[0], len(vectors)).scatter_add(1, numbers, real)
        return counts @ vectors / real.sum(1, keepdim=True).clamp(min=1).sqrt()


class BagOfBigrams(BagOfWords):
    """Each word counts together with the one before it. Pairs are hashed, so a few collide."""

    def __init__(self, settings: TextSettings) -> None:
        super().__init__(settings, _PAIRS_FOR_EACH_WORD)

    def read(self, numbers: Tensor) -> Tensor:
        before = nn.functional.pad(numbers, (1, 0))[:, :-1]
        pairs = (before * _MULTIPLIER + numbers) % (self.vectors.num_embeddings - 1) + 1
        return super().read(pairs * (numbers > 0))


READERS = {"lstm": InOrder, "words": BagOfWords, "bigrams": BagOfBigrams}
