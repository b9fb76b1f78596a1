import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from rlexp.core.settings import Part
from rlexp.core.steps import MASK
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.core.trees import map_leaves
from rlexp.domains.acquisition.networks import Diagnostician, consult
from rlexp.domains.acquisition.shop import KNOWN, VALUES
from rlexp.domains.acquisition.sources import Cube, OwnTable
from rlexp.graph import testing
from rlexp.networks.policy import NetworkSettings, Policy
from tests.support.clinic import write_clinic

AGE, SMOKER, SCREEN, ASSAY, RATIO, STOP = range(6)
ENCODERS = ["slots", "attention"]


def policy_for(environment, encoder="slots"):
    torch.manual_seed(0)
    layout = Part.of(Diagnostician, shop=environment.shop.model_dump(), encoder=encoder)
    return Policy(environment.spaces, NetworkSettings(hidden=[8]), layout=layout)


def started(folder, copies=1, encoder="slots", **settings):
    settings = write_clinic(folder) | {"num_envs": copies, "cost_weight": 0.01} | settings
    environment = OwnTable(OwnTable.Settings(**settings))
    environment.meet(policy := policy_for(environment, encoder))
    environment.reset(EpisodeSeeds(0, Purpose.FINAL_TEST))
    environment.rows.values[0] = 0, 1, 0.5, -1, 2
    environment.reset(EpisodeSeeds(0, Purpose.FINAL_TEST))
    return environment, policy


def buy(environment, *tests):
    return [environment.step(np.array([[test]])) for test in tests]


def legal(environment):
    return np.flatnonzero(environment.observation[MASK][0]).tolist()


def test_an_episode_pays_its_prices_and_the_weighted_log_probability(tmp_path):
    environment, policy = started(tmp_path, class_weights={"ill": 3})
    assert legal(environment) == [AGE, SMOKER, SCREEN, ASSAY, STOP]
    steps = buy(environment, SCREEN, ASSAY)
    assert legal(environment) == [AGE, SMOKER, RATIO, STOP]
    steps += buy(environment, RATIO)
    seen, label = environment.observation, environment.rows.labels[0]
    assert seen[VALUES].tolist() == [[0, 0, 0.5, -1, 2]] and seen[KNOWN].tolist() == [
        [0, 0, 1, 1, 1]
    ]

    steps += buy(environment, STOP)
    share = (environment.facts.training.labels == 0).mean()
    worth = [3, 1][label] / (1 + 2 * share) * consult(policy, seen)[0, label]
    assert [step.reward[0] for step, _ in steps] == pytest.approx([-0.05, -0.3, 0, worth])
    ((_, measures, truncated),) = steps[-1][1]
    assert (measures["cost"], measures["features"], truncated) == (35, 3, False)
    assert measures["return"] == pytest.approx(worth - 0.35)


def test_a_budget_counts_discounts_and_a_missing_cell_is_not_for_sale(tmp_path):
    environment, _ = started(tmp_path, budget=35)
    environment.rows.values[0, SMOKER] = np.nan
    buy(environment, SCREEN)
    assert legal(environment) == [AGE, ASSAY, STOP]
    buy(environment, AGE)
    assert legal(environment) == [STOP]


def test_one_test_can_give_several_columns(tmp_path):
    (tmp_path / "panel.csv").write_text("feature,cost\nscreen|age,7\nassay,2\n")
    environment = OwnTable(
        OwnTable.Settings(
            **write_clinic(tmp_path) | {"costs": str(tmp_path / "panel.csv"), "num_envs": 1}
        )
    )
    environment.reset(EpisodeSeeds(0, Purpose.TRAINING))
    buy(environment, 0)
    assert environment.shop.names == ["screen|age", "assay"]
    assert (environment.observation[KNOWN].tolist(), environment.spent) == ([[1, 1, 0]], 7)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_the_order_of_buying_changes_nothing_and_the_empty_set_is_zero(tmp_path, encoder):
    codes = []
    for order in (), (SMOKER, SCREEN, ASSAY), (ASSAY, SMOKER, SCREEN):
        environment, policy = started(tmp_path, encoder=encoder)
        buy(environment, *order)
        codes.append(policy.network.encoder(map_leaves(torch.tensor, environment.observation)))
    assert not codes[0].any() and codes[1].any() and torch.equal(codes[1], codes[2])


def test_attention_gives_one_code_however_the_pairs_are_listed():
    environment = Cube(Cube.Settings(rows=[20, 5, 5]))
    encoder, order = policy_for(environment, "attention").network.encoder, torch.randperm(20)
    seen = {KNOWN: torch.rand(3, 20) < 0.5, VALUES: torch.randn(3, 20)}
    code, attention = encoder.read(seen)
    assert not attention[~seen[KNOWN]].any() and attention.sum(1).tolist() == pytest.approx([1] * 3)
    encoder.from_feature.data, encoder.owners = (
        encoder.from_feature[order],
        order.argsort()[encoder.owners],
    )
    torch.testing.assert_close(encoder({key: each[:, order] for key, each in seen.items()}), code)


@pytest.mark.parametrize("copies", [1, 7, 50])
def test_a_test_visits_each_row_once_and_its_auc_is_scikit_learns(copies):
    environment = Cube(Cube.Settings(rows=[200, 9, 45], num_envs=copies, cost_weight=0.002))
    policy, tester = policy_for(environment), testing.Tester(environment, 0, 100)
    assert len(tester.play(policy, 3, Purpose.SELECTION)) == 9
    episodes = tester.play(policy, 3, Purpose.FINAL_TEST)
    values, labels = environment.facts.test.values, environment.facts.test.labels
    seen = environment.shop.observe(values, environment.final_turns > 0, np.zeros(45))
    log_probs = consult(policy, seen)
    assert seen[KNOWN].any(1).all()
    found = [episode.measures["return"] + 0.002 * episode.measures["cost"] for episode in episodes]
    np.testing.assert_allclose(found, log_probs[np.arange(45), labels], rtol=1e-5)
    auc = roc_auc_score(labels, np.exp(log_probs), multi_class="ovr")
    assert environment.test_scores() == {"auc": pytest.approx(auc)}


@torch.no_grad()
def test_values_by_hand(tmp_path):
    environment, policy = started(tmp_path)
    network = policy.network
    for layer in network.classifier[-1], network.gains[-1]:
        layer.weight.zero_(), layer.bias.zero_()
    network.class_weights[:] = torch.tensor([3, 0.5])
    # Weights of 3 and 0.5 make chances of 1/7 and 6/7 look even.
    stop = (3 / 7 + 0.5 * 6 / 7) * np.log(0.5)
    q = network(map_leaves(torch.tensor, environment.observation)).scores[0, 0]
    np.testing.assert_allclose(q, [*(stop / 2 - np.array([1, 1, 5, 40, 0]) / 100), stop], rtol=1e-5)
