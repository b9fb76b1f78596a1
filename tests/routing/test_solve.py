import csv
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import rlexp
from rlexp import RlexpError
from rlexp.domains.routing import solving, tsplib
from tests.support.runs import ROOT
from tests.support.tours import is_permutation, length
from tests.support.working_folder import contents, write

TSPLIB = ROOT.parent / "shared/data/tsplib"
SQUARE = "NAME: s\nTYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
SQUARE += "1 0 0\n2 30 40\n3 0 40\n4 30 0\nEOF\n"
MATRIX = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])


@pytest.mark.skipif(not TSPLIB.exists(), reason="the TSPLIB files are not here")
def test_each_optimal_tour_scores_its_published_length():
    rows = list(csv.DictReader((TSPLIB / "optima.csv").read_text().splitlines()))
    for row in rows:
        instance = solving.read(TSPLIB / f"{row['name']}.tsp")
        assert len(instance) == int(row["dimension"])
        if row["has_opt_tour"] == "1":
            tour = tsplib.read_tour(TSPLIB / f"{row['name']}.opt.tour") - 1
            assert instance.length(tour) == int(row["optimal_length"])
        if len(instance) < 60:
            solution = rlexp.solve(TSPLIB / f"{row['name']}.tsp", steps=500)
            assert solution.length == int(row["optimal_length"])
    assert rows


@pytest.mark.parametrize(
    ("metric", "expected"),
    # The sides are 1.4, 10.4 and 10.49. As degrees and minutes, 185.5, 1,187.5 and 1,201.7 km.
    [
        ("EUC_2D", 1 + 10 + 10),
        ("CEIL_2D", 2 + 11 + 11),
        ("ATT", 1 + 4 + 4),
        ("GEO", 186 + 1188 + 1202),
    ],
)
def test_each_metric_rounds_in_its_own_way(here, metric, expected):
    write("a", f"EDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n1 0 0\n2 0 1.4\n3 10.4 0\n")
    assert rlexp.solve("a", steps=1).length == expected


@pytest.mark.parametrize(
    ("layout", "values"),
    {
        "FULL_MATRIX": "0 1 2 3 1 0 4 5 2 4 0 6 3 5 6 0",
        "UPPER_ROW": "1 2 3 4 5 6",
        "LOWER_COL": "1 2 3 4 5 6",
        "LOWER_ROW": "1 2 4 3 5 6",
        "UPPER_COL": "1 2 4 3 5 6",
        "UPPER_DIAG_ROW": "0 1 2 3 0 4 5 0 6 0",
        "LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0",
        "LOWER_DIAG_ROW": "0 1 0 2 4 0 3 5 6 0",
        "UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
    }.items(),
)
def test_every_layout_of_a_matrix(here, layout, values):
    header = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    write("a", f"{header}EDGE_WEIGHT_SECTION\n{values}\nEOF\n")
    assert (solving.read(Path("a")).places == MATRIX).all()


@pytest.mark.parametrize(
    "text",
    [
        SQUARE,
        "\ufeff" + SQUARE.lower().replace("\n", " \r\n\r\n").replace(":", " :"),
        SQUARE.replace("DIMENSION: 4\n", "").replace("EOF\n", "").replace(" 3", "\t3"),
        "0,0\n30,40\n0,40\n30,0\n",
        "0,1\n0.0,0.0\n30.0,40.0\n0.0,40.0\n30.0,0.0\n",
        "road_section,XCOORD.,YCOORD.\nnorth_section,0,0\nb,30,40\nc,0,40\nd,30,0\n",
        "1 0 0\n2 30 40\n3 0 40\n4 30 0\n",
        "My stops\n\nName;Y (m);X (m);Load\na;0;0;5\nb;40,0;30;1\n;;;\nc;40;0;2\nd;0;30;7\n",
        "name,left,top\na,0,0\nb,30,40\nc,0,40\nd,30,0\nTotal,60,80\n",
    ],
)
def test_files_as_people_save_them_give_one_tour(cli, text):
    write("cities.txt", text.encode())
    status, out, _ = cli("solve", "cities.txt", "--out", "a.tour", "--steps", "5")
    assert status == 0 and " 140 (" in out
    assert tsplib.read_tour(Path("a.tour")).tolist() in ([1, 3, 2, 4], [1, 4, 2, 3])


def test_a_tour_keeps_the_files_own_numbers_and_can_be_drawn(cli):
    write("a.tsp", SQUARE.replace("\n1 0", "\n70 0").replace("NAME: s", "NAME: $x^$"))
    assert cli("solve", "a.tsp", "--out", "a.tour", "--picture", "a.png", "--seconds", "0")[0] == 0
    assert tsplib.read_tour(Path("a.tour")).tolist() in ([2, 3, 70, 4], [2, 4, 70, 3])
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_latitudes_and_longitudes_are_measured_round_the_globe(here):
    frame = pd.DataFrame({"Lng": [179, -179, 178, -178], "stopLat": 0, "pop_x": 1, "pop_y": 2})
    frame.to_csv("a.csv")
    for cities in "a.csv", frame:
        assert rlexp.solve(cities, steps=5).length == pytest.approx(math.radians(8) * 6371.0088)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SQUARE.replace("TSP", "ATSP"), "TYPE is ATSP"),
        (SQUARE.replace("EUC_2D", "XRAY1"), "EDGE_WEIGHT_TYPE is XRAY1"),
        (SQUARE.replace("4 30 0\n", ""), "each of the 4 cities"),
        (SQUARE.replace("4 30", "3 30"), "a whole number of its own"),
        (SQUARE.replace("0 40\n4", "0 4O\n4"), "'4O'"),
        (SQUARE.replace("0 40\n4", "0 nan\n4"), "City 3 has nan"),
        (SQUARE.replace(": 4", ": 4000000000"), "from 3 to 1,000,000"),
        (SQUARE + SQUARE, "two instances"),
        ("x,y\n0,0\n1,1\n", "not 2"),
        ("x,y\n0,0\n1,\n2,2\n", "city 2 has nothing in the column y"),
        ("x,y\n0,0\n1,far\n2,2\n", "city 2 has far"),
        ("x,y,z\n0,0,0\n1,1,5\n2,2,1\n", "plane"),
        ("a,b,c\n0,0,0\n5,1,5\n2,2,1\n", "3 columns that could"),
        ("id,name,demand\n1,a,5\n2,b,3\n3,c,9\n", "1 column that could"),
        ("lat,longtitude\n0,0\n5,1\n2,2\n", "no column called longitude"),
        ("New York 40.7 -74\nRome 41.9 12.5\nOslo 59.9 10.7\nLima -12 -77\n", "cells"),
        ("lat,lon\n0,0\n120,1\n2,2\n", "120 as its lat"),
        ("", "empty"),
    ],
)
def test_a_bad_file_gets_one_message_and_nothing_is_written(cli, here, text, cause):
    write("cities", text)
    write("a.tour", "an older tour")
    before = contents(here)
    status, _, err = cli("solve", "cities", "--out", "a.tour")
    assert (status, err.count("\n"), cause in err, "cities" in err) == (1, 1, True, True), err
    assert contents(here) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"out": "a.tsp"}, "named twice"),
        ({"out": "nowhere/a"}, "folder is missing"),
        ({"picture": "a.bmp"}, "should end in"),
        ({"steps": -1}, "0 or more"),
        ({"instance": [[0, 1, 2], [1, 0, 3], [2, 4, 0]]}, "same both ways"),
        ({"instance": MATRIX, "picture": "a.png"}, "no coordinates"),
        ({"instance": np.zeros((5, 3))}, "two columns"),
    ],
)
def test_bad_arguments_are_refused(here, arguments, cause):
    write("a.tsp", SQUARE)
    with pytest.raises(RlexpError, match=cause):
        rlexp.solve(**{"instance": "a.tsp"} | arguments)
    assert Path("a.tsp").read_text() == SQUARE


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 2), min_size=3, max_size=60), st.integers(0, 30))
def test_any_cities_give_a_permutation_of_the_stated_length(cities, steps):
    points = np.array(cities, float)
    for instance in points, cdist(points, points):
        solution = rlexp.solve(instance, steps=steps)
        assert is_permutation(solution.tour, len(points)) and solution.tour[0] == 0
        assert solution.length == pytest.approx(length(points, solution.tour, closed=True))
        assert solution.length <= solution.built_length + 1e-9


@pytest.mark.parametrize("scale", [1e-280, 1e-9, 1, 1e280])
def test_a_line_and_a_circle_are_solved_at_any_scale(scale):
    along = np.random.default_rng(0).permutation(500)
    line, turns = np.c_[3 * along, 4 * along], 2 * np.pi * along / 500
    circle = np.c_[np.cos(turns), np.sin(turns)].repeat(3, axis=0) + 1e3
    for points, best in (line, 2 * 5 * 499), (circle, 1000 * np.sin(np.pi / 500)):
        assert rlexp.solve(points * scale, steps=500).length / scale == pytest.approx(best)


def test_the_seed_and_the_steps_decide_the_tour():
    points = np.random.default_rng(0).random((400, 2))
    first, again, other = (rlexp.solve(points, steps=100, seed=seed) for seed in (0, 0, 1))
    assert first.tour.tolist() == again.tour.tolist() != other.tour.tolist()
    unrefined = rlexp.solve(points, steps=0)
    assert unrefined.length == unrefined.built_length == first.built_length > first.length
