import pytest

from rlexp import RlexpError
from rlexp.reports import effects, improvement, learning_curves, load_runs, profiles, ranking
from rlexp.reports.contests import contests
from rlexp.reports.verdicts import verdict

A, B, C = ({"agent.epochs": epochs} for epochs in (1, 2, 3))
LOWEST = {"schedule.best_is": "lowest"}


def rows(table, columns):
    return table[columns.split()].to_numpy().tolist()


def answer(made):
    return verdict(contests(load_runs(made.root))[0])


def test_an_outlier_does_not_win(made):
    made.seeds([1, 2, 3, 1000], A)
    made.seeds([4, 5, 6, 7], B)
    assert rows(ranking(load_runs(made.root)), "rank group iqm mean") == [
        [1, "agent.epochs=2", 5.5, 5.5],
        [2, "agent.epochs=1", 2.5, 251.5],
    ]


def test_equal_groups_share_a_rank(made):
    for settings, scores in (A, [0.1] * 3), (B, [0.1] * 7), (C, [0]):
        made.seeds(scores, settings)
    assert list(ranking(load_runs(made.root))["rank"]) == [1, 1, 3]


def test_a_frame_can_be_regrouped(made):
    made.seeds([1, 5], A)
    made.seeds([3, 7], B)
    runs = load_runs(made.root)
    assert rows(ranking(runs.assign(group=runs["seed"])), "group iqm") == [["1", 6], ["0", 2]]


def test_lower_can_be_better(made):
    made.seeds([3, 5], A | LOWEST)
    made.seeds([1, 4], B | LOWEST)
    runs = load_runs(made.root)
    assert rows(improvement(runs), "group probability") == [["agent.epochs=2", 0.75]]
    assert rows(profiles(runs).head(4), "threshold share") == [[5, 1], [4, 0.5], [3, 0.5], [1, 0]]


@pytest.fixture
def two_tasks(made):
    """Raw, A's lead on the big task would outweigh all else."""
    big, small = {"environment.id": "Big"}, {"environment.id": "Small", **LOWEST}
    made.seeds([900, 1000], A | big)
    made.seeds([0, 800], B | big)
    made.seeds([500], C | big)
    made.seeds([5, 5], A | small)
    made.seeds([1, 1], B | small)
    return load_runs(made.root)


def test_tasks_are_pooled_on_a_common_scale(two_tasks, made):
    table = ranking(two_tasks)
    assert list(table["task"]) == ["all tasks"] * 2 + ["Big"] * 3 + ["Small"] * 2
    assert list(table["group"][:2]) == ["agent.epochs=2", "agent.epochs=1"]
    assert list(table["iqm"]) == pytest.approx([0.9, 0.45, 950, 500, 400, 1, 5])
    assert "Left out, for lack of a score on some task: agent.epochs=3" in str(answer(made))


def test_reference_scores_set_that_scale(two_tasks):
    table = ranking(two_tasks, {"Big": (0, 100), "Small": (9, 1)})
    assert list(table["mean"][:2]) == pytest.approx([(9.5 + 0.5) / 2, (4 + 1) / 2])
    with pytest.raises(RlexpError, match="a poor one and then a better one"):
        ranking(two_tasks, {"Small": (1, 9)})
    with pytest.raises(RlexpError, match="no task Tiny"):
        ranking(two_tasks, {"Tiny": (0, 1)})


def test_an_effect_pools_the_other_settings(made):
    for epochs in 10, 2:
        for gamma in 0.5, 0.25:
            made.one(epochs + gamma, {"agent.epochs": epochs, "agent.gamma": gamma})
    assert sorted(rows(effects(load_runs(made.root)), "setting value runs iqm")) == [
        ["agent.epochs", "10", 2, 10.375],
        ["agent.epochs", "2", 2, 2.375],
        ["agent.gamma", "0.25", 2, 6.25],
        ["agent.gamma", "0.5", 2, 6.5],
    ]


def test_a_searched_range_is_cut_into_quarters(made):
    for epochs in range(1, 13):
        made.one(epochs, {"agent.epochs": epochs})
    quarters = [["1 to 3", 2], ["4 to 6", 5], ["7 to 9", 8], ["10 to 12", 11]]
    assert rows(effects(load_runs(made.root)), "value iqm") == quarters


def test_a_run_that_stops_early_stays_in_its_curve(made):
    made.one(10, curve={100: 0, 200: 10})
    made.one(4, {"seed": 1}, curve={50: 0, 150: 2, 300: 2, 400: 4})
    runs = load_runs(made.root)
    assert rows(learning_curves(runs), "x mean ended") == [
        [100, 0.5, 0],
        [150, 3.5, 0],
        [200, 6, 0],
        [300, 6, 1],
        [400, 7, 1],
    ]
    assert rows(learning_curves(runs).tail(1), "low high runs") == [[4, 10, 2]]
    assert list(learning_curves(runs, over="episodes")["x"]) == [10, 15, 20, 30, 40]
    assert list(learning_curves(runs, over="seconds")["x"]) == [1, 1.5, 2, 3, 4]


def test_a_run_has_not_ended_just_because_it_logs_no_episode(made):
    folder = made.one(10)
    with (folder / "signals.csv").open("a") as file:
        file.write("300,count/episodes,20\n")
    made.one(10, {"seed": 1}, curve={100: 0, 300: 10})
    assert list(learning_curves(load_runs(made.root))["ended"]) == [0, 0, 0]


HIGH, LOW = [10, 11, 12, 13, 14], [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("groups", "headline", "reason"),
    [
        ([LOW, HIGH], "agent.epochs=2 is best", "100% of the time"),
        ([HIGH, [9, 11, 12, 12, 15], LOW], "No clear winner", "clearly ahead of agent.epochs=3"),
        ([[500] * 5, [500] * 5], "No clear winner", "is level with agent.epochs=2"),
        ([HIGH[:4], LOW[:4]], "Too few seeds to tell", "any group: run at least 5"),
        ([HIGH, [0]], "Too few seeds to tell", "too few seeds to judge agent.epochs=2"),
        ([[*HIGH, float("nan")], LOW], "agent.epochs=1 is best", "no score for 1 of its 6 runs"),
        ([[3]], "agent=ppo has an IQM return of 3.000", "too few seeds"),
        ([[float("inf")]], "No run has a final score", ""),
    ],
)
def test_the_verdict_claims_no_more_than_the_runs_show(made, groups, headline, reason):
    for scores, settings in zip(groups, (A, B, C), strict=False):
        made.seeds(scores, settings)
    assert answer(made).headline == headline
    assert reason in str(answer(made))
