from itertools import product

import pytest
import torch
from torch.testing import assert_close

from rlexp.learning import builder
from tests.support.toy_runs import assert_same_training, build, compiled

SIDES = 1, 8, 9


def matrix(rows, columns, transposed):
    return torch.randn(columns, rows).T if transposed else torch.randn(rows, columns)


@pytest.fixture(params=product([False, True], repeat=2), ids=str)
def pairs(request):
    """Matrices with every mix of thin and wide sides, in one mix of layouts."""
    torch.manual_seed(0)
    first, second = request.param
    return [(matrix(m, k, first), matrix(k, n, second)) for m, k, n in product(SIDES, repeat=3)]


def test_a_thin_product_equals_torchs(pairs):
    for a, b in pairs:
        found = builder.thin_product(a, b)
        if min(b.shape) <= 8 or found is not NotImplemented:
            assert_close(found, torch.mm(a, b))


def test_a_wide_product_is_left_to_blas():
    assert builder.thin_product(torch.ones(256, 256), torch.ones(256, 256).T) is NotImplemented


def test_a_biased_product_equals_torchs(pairs):
    for a, b in pairs:
        for bias in torch.randn(b.shape[1]), torch.randn(len(a), 1):
            assert_close(builder.biased_product(bias, a, b), torch.addmm(bias, a, b))


def test_what_a_rewrite_would_get_wrong_is_left_alone():
    square = torch.ones(2, 2)
    assert builder.biased_product(square, square, square, beta=0) is NotImplemented
    assert builder.biased_product(square, square, square, alpha=2) is NotImplemented
    assert builder.tanh(square.double()) is NotImplemented


@pytest.mark.full
def test_a_wide_update_trains_as_it_does_eagerly():
    wide = {"hidden": [256, 256], "batch_size": 64}
    assert_same_training(build("dqn", agent=wide), compiled(build("dqn", agent=wide)), 2e-3)
