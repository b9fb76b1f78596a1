from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlexp import RlexpError
from rlexp.domains.acquisition.columns import Column
from rlexp.domains.acquisition.datasets import Terms, split
from rlexp.domains.acquisition.sources import OwnTable, cube
from tests.support.clinic import PRICES, patients, write_clinic


def prepared(folder, frame=None, prices=PRICES, **settings):
    return OwnTable(OwnTable.Settings(**write_clinic(folder, frame, prices) | settings)).facts


def test_a_number_becomes_the_normal_score_of_its_rank():
    column = Column.of_numbers("x", np.array([1e9, 1, np.nan, 2, 2]), np.zeros(5, int))
    edge = NormalDist().inv_cdf(7 / 8)
    scaled = column.scale(np.array([-5, 1, 1.5, 2, 1e12, np.nan]))
    np.testing.assert_allclose(scaled, [-edge, -edge, -edge / 2, 0, edge, np.nan], atol=1e-6)


def test_cuts_fall_where_the_label_changes_and_nowhere_in_noise():
    values = np.arange(300.0)
    column = Column.of_numbers("x", values, ((values >= 100) & (values < 130)).astype(int))
    assert column.scale(values).searchsorted(column.cuts).tolist() == [100, 130]
    assert not Column.of_numbers("x", values, np.random.default_rng(0).integers(2, size=300)).cuts


def test_rare_and_new_categories_share_a_place():
    column = Column.of_categories("x", pd.Series(["b", "B ", "a", "a", "once", None]))
    scaled = column.scale(pd.Series(["A", "b", "once", "new", None]))
    np.testing.assert_equal(scaled, [0, 1, 2, 2, np.nan])


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(0, 4), st.integers(0, 9))
def test_a_split_is_a_stratified_partition_that_trains_on_every_class(counts, fold, seed):
    labels = np.repeat(np.arange(len(counts) + 1), [20, *counts])
    training, validation, test = split(labels, Terms(fold=fold, split_seed=seed), with_test=True)
    assert sorted([*training, *validation, *test]) == list(range(len(labels)))
    assert set(labels[training]) == set(labels)
    tested = np.bincount(labels[test], minlength=len(counts) + 1)
    assert (abs(tested - np.bincount(labels) / 5) < 1).all()


def test_the_folds_test_every_row_once():
    labels = np.arange(53) % 3
    folds = [split(labels, Terms(fold=fold), with_test=True)[2] for fold in range(5)]
    assert sorted(np.concatenate(folds)) == list(range(53))


def test_scaling_sees_only_the_training_rows(tmp_path):
    frame = patients()
    clean = prepared(tmp_path, frame)
    _, *held_out = split((frame["outcome"] == "well").to_numpy(int), Terms(), with_test=True)
    frame.loc[np.concatenate(held_out), ["age", "smoker", "screen"]] = 1000, "pipe", -50
    changed = prepared(tmp_path, frame)
    assert changed.shop == clean.shop and changed.checksum != clean.checksum


def test_the_default_weight_makes_the_currency_irrelevant(tmp_path):
    one, other = (prepared(tmp_path, costs=price).shop for price in (2, 3000))
    assert 2 * one.cost_weight == pytest.approx(3000 * other.cost_weight)


def test_a_test_file_may_order_and_spell_its_columns_otherwise(tmp_path):
    tests = patients(30, seed=1)
    tests.to_csv(tmp_path / "a.csv", index=False)
    other = tests.iloc[:, ::-1].rename(columns=str.upper).replace({"ill": "ILL"})
    other.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    first, second = (prepared(tmp_path, test_path=str(tmp_path / f"{n}.csv")) for n in "ab")
    assert first.checksum == second.checksum
    assert (len(first.test), len(first.training) + len(first.validation)) == (30, 120)


def test_a_table_without_a_header_can_be_given_one(tmp_path):
    frame, bare = patients(), tmp_path / "bare.txt"
    frame.to_csv(bare, header=False, index=False, sep=" ", na_rep="?")
    named = prepared(tmp_path, path=str(bare), columns=list(frame), label=None)
    assert named.checksum == prepared(tmp_path).checksum
    with pytest.raises(RlexpError, match="no header, so its columns are numbered"):
        prepared(tmp_path, path=str(bare))


@pytest.mark.parametrize(
    "prices",
    [
        PRICES.upper().replace(",", ";"),
        "Prices for 2020\n\n" + PRICES.replace("discounted", "Discounted price"),
        PRICES.replace("age,1", "age,$1.00").replace("screen|assay", "screen assay"),
        PRICES.replace("age,1\n", "") + "outcome,0\nage,1\n",
    ],
)
def test_prices_as_people_type_them(tmp_path, prices):
    assert prepared(tmp_path, prices=prices).shop == prepared(tmp_path).shop


def test_a_column_without_a_price_is_left_out_with_a_word(tmp_path, caplog):
    shop = prepared(tmp_path, prices=PRICES.replace("age,1\n", "")).shop
    assert "age" not in shop.names and "no price for age" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("age,1", "aeg,1", "names aeg. The table has no such column; the nearest is age"),
        ("age,1", "age,-1", "cost of age should be a price, 0 or more, not -1"),
        ("age,1", "age,", "not blank"),
        ("age,1", "age,1\nAge,2", "two prices for age"),
        ("blood,3\n", "blood,10%\n", "not 10%"),
        ("5,blood", "5,", "screen has a discounted price, but no group"),
        ("blood,30", "blood,30,ratio", "assay can never be bought"),
        ("feature,cost", "feature,dollars", "under the headings feature and cost"),
    ],
)
def test_a_mistake_in_the_prices_is_named(tmp_path, old, new, message):
    with pytest.raises(RlexpError, match=message):
        prepared(tmp_path, prices=PRICES.replace(old, new))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "outcom"}, "environment.label=outcom: .* nearest is outcome"),
        ({"ignore": ["nmae"]}, "environment.ignore=nmae"),
        ({"class_weights": {"sick": 2}}, "sick is not one of ill and well"),
        ({"fold": 5}, "below environment.folds=5"),
        ({"path": "absent.csv"}, "Cannot read absent.csv"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, settings, message):
    with pytest.raises(RlexpError, match=message):
        prepared(tmp_path, **settings)


def test_stray_text_among_numbers_is_refused_until_it_is_explained(tmp_path):
    frame = patients().astype({"age": object})
    frame.loc[7, "age"] = "unknown"
    with pytest.raises(RlexpError, match="age holds numbers, but also unknown in row 8"):
        prepared(tmp_path, frame)
    assert prepared(tmp_path, frame, missing="unknown").shop.columns[0].categories is None


def test_an_id_is_not_for_sale_unless_it_has_a_price(tmp_path, caplog):
    frame = patients().assign(row=range(120), patient_id=range(500, 860, 3))
    assert prepared(tmp_path, frame, costs=1).shop.names == list(patients())[:-1]
    assert "Leaving out row and patient_id" in caplog.text
    assert "row" in prepared(tmp_path, frame, prices=PRICES + "row,1").shop.names


def test_labels_and_names_are_taken_as_written(tmp_path):
    frame = patients().rename(columns={"screen": "NA"})
    frame["outcome"] = np.resize(["250.1", "250.10", "007", "-"], 120)
    shop = prepared(tmp_path, frame, PRICES.replace("screen", "NA"), label=None).shop
    assert shop.classes == ["-", "007", "250.1", "250.10"]
    assert shop.offers[-1].requires == ["NA", "assay"]


def test_cube_has_its_bits_where_the_spec_puts_them():
    frame = cube(40_000, np.random.default_rng(0))
    sixes = frame[frame["class"] == 6].drop(columns="class")
    np.testing.assert_allclose(sixes.mean(), [0.5] * 6 + [0, 1, 1] + [0.5] * 11, atol=0.02)
    np.testing.assert_allclose(sixes.std()[5:8], [12**-0.5, 0.3, 0.3], atol=0.008)
    assert sixes["x6"].min() < -0.5 and len(sixes) == pytest.approx(5000, abs=200)


def test_cubes_exact_posterior_reaches_the_published_ceiling():
    frame = cube(60_000, np.random.default_rng(1))
    values, scores = frame.to_numpy(), []
    for label in range(8):
        own, bits = values[:, label : label + 3], [label & 1, label >> 1 & 1, label >> 2]
        others = np.delete(values[:, :20], range(label, label + 3), 1)
        possible = ((others >= 0) & (others <= 1)).all(1)
        scores.append(np.where(possible, -np.square(own - bits).sum(1), -np.inf))
    assert (np.argmax(scores, 0) == frame["class"]).mean() == pytest.approx(0.889, abs=0.005)
