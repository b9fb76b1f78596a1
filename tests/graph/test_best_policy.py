from math import nan

import pytest
from torch import nn

from rlexp import RlexpError
from rlexp.core.steps import Episode
from rlexp.graph.schedule import Schedule
from rlexp.graph.testing import BestPolicy, mean_measures
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


def best_of(scores, **schedule):
    """Test n finds a policy whose bias is n."""
    best, policy = BestPolicy(Schedule(**schedule)), nn.Linear(1, 1)
    for step, score in enumerate(scores):
        policy.bias.data.fill_(step)
        best.consider(policy, [Episode(0, {"return": score}, False)], step)
    return best


@pytest.mark.parametrize(
    ("scores", "highest", "lowest"),
    [([1, 3, 0, 2], 1, 2), ([2, 2], 1, 1), ([nan, -5, -6], 1, 2), ([1, nan], 0, 0)],
)
def test_the_best_score_wins_and_on_a_tie_the_later(scores, highest, lowest):
    for best_is, step in ("highest", highest), ("lowest", lowest):
        best = best_of(scores, best_is=best_is)
        assert (best.step, best.score, best.weights["bias"].item()) == (step, scores[step], step)


@pytest.mark.parametrize("best_is", ["highest", "lowest"])
def test_only_a_real_score_is_good_enough(best_is):
    histories = [], [nan], [nan, 0]
    verdicts = [best_of(scores, best_is=best_is, stop_at=0).good_enough for scores in histories]
    assert verdicts == [False, False, True]


def test_the_best_policy_is_saved_again_after_a_first_score_of_nan():
    schedule = {"train": 24, "test_every": 8}
    graph, scores = build("dqn", Script, schedule=schedule), iter([nan, 0.5, 0.25])
    graph.tester.play = lambda *_, **__: [Episode(0, {"return": next(scores), "length": 1}, False)]
    assert run(graph).saves == ["best", "best"]
    assert (graph.best.step, graph.best.score) == (32 + 16, 0.5)


def test_an_unknown_measure_is_refused_with_the_known_ones():
    with pytest.raises(RlexpError, match="best_by=retrun, but tests measure return"):
        best_of([1], best_by="retrun")


def test_a_measure_is_averaged_over_the_episodes_that_have_it():
    episodes = [Episode(0, {"return": 1}, False), Episode(1, {"return": 3, "cost": 8}, False)]
    assert mean_measures(episodes) == {"return": 2, "cost": 8}
