import numpy as np
import pytest

from rlexp import RlexpError
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.domains.meta.families import Bandit, Chain, MemoryGame, Partition, RandomMDP
from rlexp.environments.draws import Draws

MANY = 4000


def started(family, copies=MANY, **settings):
    environment = family(family.Settings(num_envs=copies, **settings))
    environment.reset(EpisodeSeeds(0, Purpose.TRAINING))
    return environment


def step(environment, action):
    return environment.step(np.broadcast_to(action, environment.copies)[:, None].astype(int))[0]


def seen(environment):
    return environment.observation["observation"]


def test_draws_are_those_of_splitmix64():
    draws, copy = Draws(2), np.array([1])
    draws.seed(copy, [0])
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert draws.uniform(copy, 3)[0] == pytest.approx([n / 2**64 for n in published], abs=1e-15)


def test_neighbouring_seeds_give_independent_normal_numbers():
    draws, copies = Draws(MANY), np.arange(MANY)
    draws.seed(copies, copies.tolist())
    numbers = draws.normal(copies, 4)
    columns = np.hstack([numbers[:-1], numbers[1:]])
    np.testing.assert_allclose(columns.T @ columns / MANY, np.eye(8), atol=0.07)
    assert (np.abs(numbers) > 1.96).mean() == pytest.approx(0.05, abs=0.006)


def test_arms_have_uniform_chances_and_pay_by_them():
    bandit = started(Bandit)
    chances = bandit.chances.copy()
    assert np.histogram(chances, 4, (0, 1))[0] / chances.size == pytest.approx([0.25] * 4, abs=0.01)
    assert chances.max(1).mean() == pytest.approx(5 / 6, abs=0.01)
    pull = step(bandit, 2)
    assert pull.terminated.all() and not pull.next_observation["observation"].any()
    assert np.polyfit(chances[:, 2], pull.reward, 1) == pytest.approx([1, 0], abs=0.06)
    assert abs(np.corrcoef(chances[:, 1], pull.reward)[0, 1]) < 0.05


def test_one_paying_arm_is_any_of_them():
    chances = started(Bandit, paying="one").chances
    assert set(chances.ravel()) == {0, 1} and (chances.sum(1) == 1).all()
    assert chances.mean(0) == pytest.approx([0.2] * 5, abs=0.025)


def test_random_mdps_have_flat_dirichlet_transitions_and_normal_means():
    mdps = started(RandomMDP, 500)
    chances = np.diff(mdps.thresholds, prepend=0)
    assert (chances.mean(), chances.var()) == pytest.approx((0.1, 9 / 1100), rel=0.02)  # Beta(1, 9)
    assert (mdps.means.mean(), mdps.means.std()) == pytest.approx((1, 1), abs=0.02)


def test_one_mdp_moves_and_pays_by_its_tables_for_ten_steps():
    mdp = started(RandomMDP, task=7)
    assert (mdp.means == mdp.means[0]).all() and not seen(mdp).any()
    reward = step(mdp, 3).reward
    assert (reward.mean(), reward.std()) == pytest.approx((mdp.means[0, 0, 3], 1), abs=0.05)
    reached = np.bincount(seen(mdp)[:, 0], minlength=10).cumsum() / MANY
    assert reached == pytest.approx(mdp.thresholds[0, 0, 3], abs=0.025)
    assert [step(mdp, 0).terminated.mean() for _ in range(9)] == [0] * 8 + [1]


def test_an_mdps_regrets_add_up_to_what_a_policy_loses():
    mdp = started(RandomMDP, task=1, states=3, actions=2, horizon=4)
    chances, means = np.diff(mdp.thresholds[0], prepend=0), mdp.means[0].copy()

    def best(state, left):
        futures = np.array([best(there, left - 1) for there in range(3)]) if left > 1 else [0] * 3
        return max(means[state] + chances[state] @ futures)

    rng, earned, lost = np.random.default_rng(0), 0, 0
    for _ in range(4):
        actions = rng.integers(2, size=MANY)
        lost += mdp.regret(actions[:, None]).mean()
        earned += step(mdp, actions).reward.mean()
    assert lost > 0.5 and earned + lost == pytest.approx(best(0, 4), abs=0.1)


def test_the_chain_by_hand():
    chain = started(Chain, 1, slip=0)
    steps = [step(chain, action) for action in (1, 0, 1, 1, 1, 1, 1, 1, 0)]
    assert [s.next_observation["observation"].item() for s in steps] == [1, 0, 1, 2, 3, 4, 4, 4, 0]
    assert [s.reward.item() for s in steps] == [0, 2, 0, 0, 0, 0, 10, 10, 2]


@pytest.mark.parametrize(("action", "moving_on"), [(0, 0.2), (1, 0.8)])
def test_a_fifth_of_the_chains_actions_slip(action, moving_on):
    chain = started(Chain)
    step(chain, action)
    assert seen(chain).mean() == pytest.approx(moving_on, abs=0.02)


@pytest.mark.parametrize("delay", [1, 20])
def test_the_cue_is_shown_once_and_asked_for_after_the_delay(delay):
    game = started(MemoryGame, 400, delay=delay)
    cues = seen(game)[:, 0]
    assert cues.mean() == pytest.approx(0.5, abs=0.07)
    for left in reversed(range(delay)):
        assert not step(game, cues).reward.any()
        assert (seen(game) == (2 if left else 3)).all()
    answer, episodes = game.step(np.ones((400, 1), int))
    assert (answer.reward == 2 * cues - 1).all() and answer.terminated.all()
    assert [episode.measures["success"] for episode in episodes] == cues.tolist()


def test_a_partition_labels_the_previous_bits_by_its_hidden_place():
    task = started(Partition, 200, bits=4, guesses=3)
    assert set(task.hidden) == {0, 1, 2, 3} and not seen(task)[:, 4:].any()
    for last in False, False, True:
        bits = seen(task)[:, :4]
        label, guess = bits[np.arange(200), task.hidden], step(task, 1)
        assert set(bits.ravel()) == {-1, 1} and (guess.terminated == last).all()
        assert (guess.reward == label).all()
        assert (guess.next_observation["observation"][:, 4:] == np.c_[bits, label]).all()


@pytest.mark.parametrize("family", [Bandit, RandomMDP, Partition, MemoryGame, Chain])
def test_episodes_are_the_same_for_any_number_of_copies(family):
    def returns(copies):
        environment, found = started(family, copies, max_steps=21), {}
        while len(found) < 12:
            _, ended = environment.step(environment.lengths[:, None] % 2)
            found |= {episode.number: episode.measures["return"] for episode in ended}
        return [found[number] for number in range(12)]

    assert returns(1) == returns(4) and len(set(returns(4))) > 1


@pytest.mark.parametrize(
    ("family", "size"),
    [(RandomMDP, {"states": 100, "actions": 100, "horizon": 1000}), (Bandit, {"arms": 10_000})],
)
def test_tasks_too_large_for_so_many_copies_are_refused(family, size):
    with pytest.raises(RlexpError, match=r"num_envs can be [\d,]+ at most, not 65,536"):
        started(family, 65_536, **size)
