import re
from html.parser import HTMLParser

import matplotlib.image
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from rlexp.reports import figures, learning_curves, load_runs
from rlexp.reports.page import report
from tests.support.browser import open_page

ODD_NAMES = ["<script>document.title='ran'</script>", r"$\frac{$ 名", "_x & =1+1", "</svg><img>"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for key, value in attributes if key.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def sweep(made):
    made.seeds([10, 11, 12, 13, 14], {"agent.epochs": 1})
    made.seeds([0, 1, 2, 3, 4], {"agent.epochs": 2})
    made.one(0, {"agent.epochs": 2, "seed": 5}, status="failed", test={}, error="It <b>broke</b>")
    return made.root


@pytest.fixture
def odd(made):
    measure = {"schedule.best_by": ODD_NAMES[1], "environment.id": ODD_NAMES[0]}
    for score, name in enumerate(ODD_NAMES):
        folder = made.one(0, {"agent.activation": name, **measure}, test={ODD_NAMES[1]: score})
        (folder / "signals.csv").write_text(f"step,name,value\n1,{ODD_NAMES[3]},1\n")
    return made.root


def test_the_command_answers_on_the_terminal_and_the_page(cli, sweep):
    status, out, _ = cli("report", sweep)
    assert status == 0
    assert "agent.epochs=1 is best" in out
    html = (sweep / "report.html").read_text()
    page = Page(html)
    for part in "epochs=1 is best", "1 failed", "It <b>broke</b>", "What each setting did":
        assert part in page.text
    assert page.tags.count("figure") == 4  # a curve on each axis, and the profiles
    assert all(address.startswith("#") for address in page.addresses)
    assert report(sweep, sweep / "again.html").read_text() == html


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text(odd, tmp_path):
    path = report(odd, tmp_path / "odd.html", "pdf", signals=[ODD_NAMES[3]])
    page = Page(path.read_text())
    assert not {"script", "img"}.intersection(page.tags)
    assert all(name in page.text for name in ODD_NAMES)
    printed = sorted((tmp_path / "odd_figures").iterdir())
    stems = ["_svg_img__over_steps", "effects", "improvement", "profiles", "ranking"]
    assert [path.stem for path in printed] == stems
    for pdf in (path.read_bytes() for path in printed):
        assert b"/FontFile2" in pdf  # an embedded TrueType font
        assert b"/Type3" not in pdf


def test_a_legend_keeps_a_name_that_starts_with_an_underscore(made):
    made.one(1)
    table = learning_curves(load_runs(made.root).assign(group="_$a$"))
    with figures.styled():
        figure = figures.curves(table, {"_$a$": figures.COLORS[0]}, "steps", "return")
    [label] = figure.legends[0].get_texts()
    assert (label.get_text(), label.get_parse_math()) == ("_$a$", False)


def test_one_task_can_be_picked(cli, made):
    made.one(1, {"environment.id": "A"})
    made.one(1, {"environment.id": "B"})
    out = cli("report", made.root, "--task", "B", "--out", "new/b.html").out
    assert re.findall(r"(\w+): final", out) == ["B"]


@pytest.mark.parametrize("name", ["config.yaml", "result.json", "signals.csv"])
def test_a_lone_damaged_run_still_gets_a_page(cli, made, name):
    folder = made.one(1)
    (folder / name).write_bytes(b"\xff\x00")
    assert cli("report", folder).status == 0
    text = Page((folder / "report.html").read_text()).text
    assert str(folder) in text
    assert "damaged" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere is not a folder"),
        (["."], "There are no runs in ."),
        (["../runs", "--out", "../runs/0/result.json"], "should end in .html"),
        (["../runs", "--out", "../runs/0/run.json/a.html"], "Cannot write"),
        (["../runs", "--signal", "learn/nothing"], "No finished run logged learn/nothing"),
        (["../runs", "--task", "Pong"], "The runs have CartPole-v1"),
        (["../runs", "--reference", "CartPole-v1=5,5"], "a poor one and then a better one"),
    ],
)
def test_bad_input_gets_one_message(cli, made, arguments, message):
    made.one(1)
    status, _, err = cli("report", *arguments)
    assert (status, err.count("\n")) == (1, 1)
    assert message in err
    assert not list(made.root.rglob("*.html"))


@pytest.mark.full
def test_chromium_draws_the_curves(sweep, tmp_path):
    html = open_page(report(sweep, tmp_path / "a.html").as_uri(), tmp_path / "a.png", (1160, 700))
    assert "agent.epochs=1 is best" in Page(html).text
    left_chart = matplotlib.image.imread(tmp_path / "a.png")[380:640, 100:560, :3]
    for color in figures.COLORS[:2]:
        inked = np.abs(left_chart - to_rgb(color)).max(axis=2) < 0.1
        assert inked.any(axis=0).sum() > 150  # a line across it, not a legend's dot


@pytest.mark.full
def test_chromium_runs_no_name(odd, tmp_path):
    page = Page(open_page(report(odd, tmp_path / "a.html", signals=[ODD_NAMES[3]]).as_uri()))
    assert not {"script", "img"}.intersection(page.tags)
    assert all(name in page.text for name in ODD_NAMES)
