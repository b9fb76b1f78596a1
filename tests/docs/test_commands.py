"""Every `rlexp` command that a page shows is run, in order, on a small budget."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.clinic import patients, write_clinic
from tests.support.pages import blocks, run
from tests.support.runs import ROOT
from tests.support.working_folder import write

# These two are followed by test_your_own.py and by tests/clusters.
PAGES = sorted({"README.md", *(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))})
PAGES = [page for page in PAGES if Path(page).stem not in ("your-own", "clusters")]
BRIEFLY = (
    "backend=eager threads=1 schedule.train=64 schedule.heatup=32 schedule.test_every=null "
    "schedule.test_episodes=2 schedule.final_episodes=2 schedule.test_max_steps=20"
)
SHORTER = {"search": "--trials 2 --seeds 1 --fresh-seeds 1", "collect": "--steps 2000"}
FIRST_RUN = {
    "docs/offline.md": ["preset=pendulum_sac", "collect RUN --out DATA --steps 2000"],
    "docs/policies.md": ["preset=cartpole_ppo"],
    "docs/runs.md": ["preset=cartpole_ppo"],
}
MY_MODULE = """
    import gymnasium
    from gymnasium.envs.classic_control import CartPoleEnv as MyEnv
    from tests.support.goal_envs import Arriving

    class MyMaze(Arriving):
        action_space = gymnasium.spaces.Discrete(2)

    gymnasium.register("MyEnv-v0", "gymnasium.envs.classic_control:PendulumEnv")
    gymnasium.register("MyGame-v0", MyEnv)
    gymnasium.register("MyGoals-v0", Arriving, max_episode_steps=20)
    gymnasium.register("MyMaze-v0", MyMaze, max_episode_steps=20)
"""


def commands(page):
    """Without the lines that only list options, in brackets."""
    text = "".join(block.text for block in blocks(page) if block.language in ("", "sh"))
    lines = re.findall(r"^(?:rlexp|python -c) .*", text.replace("\\\n", ""), re.M)
    return [line for line in lines if " [--" not in line]


class Reader:
    """Fills in RUN and SWEEP with the latest ones."""

    def __init__(self, cli):
        self.cli, self.latest = cli, {}

    def type(self, line):
        words = shlex.split(line, comments=True)
        if words[0] == "python":
            return run(words, Path.cwd())
        words = [re.sub(r"RUN|SWEEP", lambda m: self.latest[m[0]], w) for w in words[1:]]
        sweeps, trains = "-m" in words, "=" in words[0] or words[0] in ("-m", "search")
        if words[0] == "resume":
            words = [word.replace("=2M", "=128") for word in words]
        if words[0] == "collect" and Path("DATA").exists():
            Path("DATA").rename("earlier")
        words += SHORTER.get(words[0], "").split()
        if trains:
            key = "hydra.sweep.dir" if sweeps else "hydra.run.dir"
            given = [word.partition("=")[2] for word in words if word.startswith(key)]
            folder = given[0] if given else f"run{len(list(Path().iterdir()))}"
            words += BRIEFLY.split() + [f"{key}={folder}"] * (words[0] != "search")
            self.latest["SWEEP" if sweeps else "RUN"] = folder
        status, _, said = self.cli(*words)
        assert status == 0, f"{line}\n{said}"


@pytest.mark.full
@pytest.mark.filterwarnings("ignore:.*Overriding environment")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_a_pages_commands_run(page, cli, here):
    write("my_module.py", MY_MODULE)
    write_clinic(here)
    patients(seed=1).to_csv("new.csv", index=False)
    steps = (f"{n // 3},{n % 7},{n % 2},{n % 5},{n % 3 == 2}\n" for n in range(90))
    write("logs.csv", "episode,load,action,reward,done\n" + "".join(steps))
    reader = Reader(cli)
    for line in [f"rlexp {line}" for line in FIRST_RUN.get(page, [])] + commands(page):
        reader.type(line)


@pytest.mark.full
@pytest.mark.parametrize("page", ["README.md", "docs/presets.md", "docs/routing.md"])
def test_a_pages_programs_run(page, tmp_path):
    programs = [block.text for block in blocks(page) if block.language == "python"]
    assert programs
    for program in programs:
        run(["python", "-c", program], tmp_path)


def test_links_lead_to_pages_and_headings_that_exist():
    for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            names = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert not anchor or anchor in names, f"{page.name} links to {file}#{anchor}"
