import pytest
import torch
from gymnasium.spaces import Discrete

from rlexp.core.actions import DiscreteActions
from rlexp.networks.episodic import DictionaryHead


@pytest.fixture
def head():
    """Two actions, with three entries each. A key is the one number that it is given."""
    head = DictionaryHead(1, DiscreteActions(Discrete(2)), key_size=1, entries=3, neighbours=2)
    head.key = torch.nn.Identity()
    return head


def write(head, *rows):
    keys, actions, values = map(torch.tensor, zip(*rows, strict=True))
    head.write(keys[:, None].float(), actions, values.float(), torch.tensor(0.25))


def entries(head, action):
    pairs = zip(head.keys[action, :, 0].tolist(), head.values[action].tolist(), strict=True)
    return dict(list(pairs)[: head.written[action]])


def values(head, key):
    return head(torch.tensor([[key]]), None).scores.ravel().tolist()


def test_a_value_weighs_the_nearest_entries_by_their_inverse_squared_distances(head):
    write(head, (1, 0, 10), (4, 0, 20), (9, 0, 1000))
    near, far = 1 / 1.001, 1 / 4.001
    assert values(head, 2.0)[0] == pytest.approx((10 * near + 20 * far) / (near + far))


def test_entries_that_are_still_empty_do_not_count(head):
    write(head, (50, 1, 7))
    assert values(head, 0.0) == pytest.approx([0, 7])


def test_a_known_key_moves_towards_the_new_value(head):
    write(head, (1, 0, 10), (2, 0, 5))
    write(head, (1, 0, 30), (1, 1, 30))
    assert [entries(head, 0), entries(head, 1)] == [{1: 15, 2: 5}, {1: 30}]


def test_rows_with_the_same_new_key_make_one_entry(head):
    write(head, (1, 0, 10), (2, 0, 5), (1, 0, 12), (1, 1, 3))
    assert head.written.tolist() == [2, 1]
    assert [entries(head, 0), entries(head, 1)] == [{1: 12, 2: 5}, {1: 3}]


def test_a_new_key_replaces_the_oldest_of_its_action(head):
    write(head, (1, 0, 1), (2, 0, 2), (8, 1, 8))
    write(head, (3, 0, 3), (4, 0, 4))
    assert [entries(head, 0), entries(head, 1)] == [{2: 2, 3: 3, 4: 4}, {8: 8}]


def test_of_more_rows_than_fit_the_last_are_kept_whole(head):
    write(head, *((key, 0, 10 * key) for key in range(1, 8)))
    assert entries(head, 0) == {5: 50, 6: 60, 7: 70}
