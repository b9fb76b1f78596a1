import csv

import numpy as np
import pandas as pd
import pytest

import rlexp
from rlexp import RlexpError
from rlexp.domains.acquisition.frontier import trees
from rlexp.domains.acquisition.sources import OwnTable
from tests.support.boards import events
from tests.support.clinic import PRICES, as_overrides, patients, write_clinic
from tests.support.mishaps import assert_same_run, trap

FULL_PRICES = {"age": 1, "smoker": 1, "screen": 5, "assay": 40, "ratio": 0}
FAST = ["schedule=quick", "backend=eager", "threads=1"]


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """The result of a run that has learned, and its table."""
    folder = tmp_path_factory.mktemp("clinic")
    overrides = as_overrides(write_clinic(folder, patients(600)) | {"cost_weight": 0.004})
    pace = (
        "schedule.train=10k",
        "agent.train_every=16",
        "agent.batch_size=64",
        "agent.lr=0.01",
        "agent.weight_decay=1",
    )
    before = (folder / "data.csv").read_bytes()
    run = [*FAST, *overrides, *pace, f"hydra.run.dir={folder / 'run'}"]
    result = rlexp.train(None, run, quiet=True)
    assert (folder / "data.csv").read_bytes() == before
    return result, folder / "data.csv"


def test_it_learns_to_order_the_dear_test_only_after_a_positive_screen(clinic):
    result, _ = clinic
    assert result.test["accuracy"] > 0.95 and result.test["auc"] > 0.98 and result.test["cost"] < 28
    advisor = rlexp.load_advisor(result.folder)
    assert advisor.advise({}).next == "screen"
    negative, positive = advisor.advise({"Screen": -1.5}), advisor.advise({"screen": 1.5})
    assert (negative.next, negative.prediction, negative.spent) == (None, "well", 5)
    assert (positive.next, positive.price) == ("assay", 30)
    assert advisor.advise({"screen": 1.5}, unavailable=["assay"]).next != "assay"
    assert advisor.advise({"screen": 1.5, "assay": 2}).probabilities["ill"] > 0.8
    with pytest.raises(RlexpError, match="nearest is screen"):
        advisor.advise({"scren": 1})


def test_a_run_leaves_its_picture_and_is_evaluated_on_its_test_rows(clinic):
    result, _ = clinic
    assert (result.folder / "purchases.png").read_bytes().startswith(b"\x89PNG")
    assert events(result.folder).Images("final/purchases/picture")
    evaluation = rlexp.evaluate(result.folder)
    assert evaluation.episodes == 120
    assert {key: each.mean for key, each in evaluation.measures.items()} == pytest.approx(
        result.test
    )
    assert max(rlexp.evaluate(result.folder, ["environment.budget=6"]).measures["cost"].values) <= 6
    with pytest.raises(RlexpError, match="trained on other rows"):
        rlexp.evaluate(result.folder, ["environment.fold=1"])


def test_predict_writes_what_advice_gives_step_by_step(clinic, cli, here):
    result, _ = clinic
    frame = patients(30, seed=1).drop(columns="outcome")
    frame.iloc[:, ::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
    assert cli("predict", result.folder, "new.csv", "--out", "out.csv").status == 0
    with (here / "out.csv").open() as file:
        written = list(csv.DictReader(file))
    advisor = rlexp.load_advisor(result.folder / "checkpoints" / "best.pt")
    for row, (_, patient) in zip(written, frame.iterrows(), strict=True):
        known, absent = {}, list(patient.index[patient.isna()])
        while (advice := advisor.advise(known, absent)).next:
            known[advice.next] = patient[advice.next]
        assert list(row) == ["prediction", "probability", "acquired", "cost"]
        assert (row["prediction"], row["acquired"]) == (advice.prediction, "|".join(known))
        assert float(row["probability"]) == pytest.approx(
            max(advice.probabilities.values()), abs=1e-5
        )
        discount = 10 * ({"screen", "assay"} <= known.keys())
        assert float(row["cost"]) == advice.spent == sum(map(FULL_PRICES.get, known)) - discount


def test_a_value_that_was_not_bought_never_changes_a_prediction(clinic):
    result, _ = clinic
    frame, others = patients(200, seed=1), patients(200, seed=2)
    before = rlexp.predict(result.folder, frame)
    for name in FULL_PRICES:
        unbought = ~before["acquired"].str.contains(name)
        frame.loc[unbought, name] = others.loc[unbought, name]
    assert (frame["assay"] == others["assay"]).sum() > 50
    pd.testing.assert_frame_equal(rlexp.predict(result.folder, frame), before, check_exact=True)


def test_predict_refuses_to_lose_or_guess_anything(clinic, tmp_path):
    result, table = clinic
    with pytest.raises(RlexpError, match="would replace the table"):
        rlexp.predict(result.folder, table, out=table)
    with pytest.raises(RlexpError, match="lacks assay"):
        rlexp.predict(result.folder, patients().drop(columns="assay"), out=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_predict_reads_what_is_unclear_as_training_did(train, tmp_path, caplog):
    frame = patients()[["outcome", "smoker", "screen", "assay"]]
    frame.assign(assay=frame["assay"] * 1000).to_csv(
        tmp_path / "a.csv", index=False, sep=";", decimal=","
    )
    settings = {"path": tmp_path / "a.csv", "label": "outcome", "costs": 0}
    run = train(*as_overrides(settings)).folder
    cases = pd.DataFrame({"smoker": ["pipe", "?"], "screen": [1, 1], "assay": [1500, None]})
    expected = rlexp.predict(run, cases)
    assert "met pipe seldom or never as smoker" in caplog.text
    for text in "smoker;screen;assay\npipe;1;1.500\n?;1;\n", "ill;pipe;1;1.500\nill;?;1;?\n":
        (tmp_path / "b.csv").write_text(text)
        pd.testing.assert_frame_equal(rlexp.predict(run, tmp_path / "b.csv"), expected)
    (tmp_path / "b.csv").write_text("1;1;1;\n1;1;1;\n")
    with pytest.raises(RlexpError, match="do not show which is which"):
        rlexp.predict(run, tmp_path / "b.csv")


def test_names_and_labels_stay_text(train, tmp_path):
    frame = (
        patients().rename(columns={"screen": "=$x^$"}).replace({"ill": "-1", "well": "@SUM(A1)"})
    )
    settings = write_clinic(tmp_path, frame[["=$x^$", "outcome"]]) | {"costs": 0}
    rlexp.predict(train(*as_overrides(settings)).folder, frame, out=tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert set(written["prediction"]) <= {"-1", "'@SUM(A1)"} and set(written["acquired"]) == {
        "'=$x^$"
    }


@pytest.mark.parametrize(
    "extra",
    [
        ["agent.encoder=attention", "agent.pretraining=3", "memory=prioritized"],
        pytest.param(["backend=compiled"], marks=pytest.mark.full),
    ],
)
def test_a_run_resumes_exactly_unless_its_table_has_changed(train, tmp_path, extra):
    overrides = [*as_overrides(write_clinic(tmp_path)), *extra, "memory.capacity=500"]
    overrides += ["schedule.checkpoint_every=300", trap(800, tmp_path / "order")]
    unbroken = train(*overrides)
    (tmp_path / "order").write_text("raise")
    with pytest.raises(RuntimeError, match="the trap"):
        train(*overrides, f"hydra.run.dir={tmp_path / 'broken'}")
    write_clinic(tmp_path, prices=PRICES.replace("age,1", "age,2"))
    with pytest.raises(RlexpError, match="prices have changed"):
        rlexp.resume(tmp_path / "broken", quiet=True)
    write_clinic(tmp_path)
    assert_same_run(rlexp.resume(tmp_path / "broken", quiet=True).folder, unbroken.folder)


def test_training_leaves_the_rows_as_they_were(train, tmp_path):
    class Check(rlexp.Callback):
        def on_phase_end(self, graph, phase):
            rows = graph.environment.rows.values
            self.first = getattr(self, "first", rows.copy())
            np.testing.assert_array_equal(rows, self.first)
            self.phase = phase

    train(*as_overrides(write_clinic(tmp_path)), callbacks=[check := Check()])
    assert check.phase == "train"


def test_another_agent_is_refused(train, tmp_path):
    with pytest.raises(RlexpError, match="agent=acquisition"):
        train(*as_overrides(write_clinic(tmp_path)), "agent=dqn")


def test_a_tree_pays_along_its_path(tmp_path):
    frame = patients(400).assign(outcome=lambda rows: (rows["screen"] > 0) & (rows["assay"] > -0.7))
    data = OwnTable(OwnTable.Settings(**write_clinic(tmp_path, frame.assign(ratio=0)))).facts
    (_, _, cost, _), (_, _, deeper, accuracy), *_ = trees(data)
    positive = (data.test.values[:, 2] > data.shop.columns[2].scale(np.array([0.0]))).mean()
    assert (cost, deeper) == pytest.approx((5, 5 + 30 * positive), abs=0.4) and accuracy > 0.97


def test_a_report_on_a_sweep_of_weights_draws_accuracy_against_cost(cli, here):
    sweep = "-m", *FAST, *as_overrides(write_clinic(here)), "hydra.sweep.dir=sweep"
    assert cli(*sweep, "environment.cost_weight=0.001,1", "seed=0,1").status == 0
    assert "accuracy_against_cost.png" in cli("report", "sweep").out
    points = pd.read_csv(here / "sweep" / "accuracy_against_cost.csv").groupby("method")
    assert points.size()[["rlexp", "decision tree"]].tolist() == [2, 8]
    assert points["cost"].min()["rlexp"] == 0 and points["accuracy"].max()["best fixed set"] > 0.9
