from rlexp.experiment import checkpoints
from rlexp.experiment.folder import RunFolder
from rlexp.experiment.job_names import by_number
from tests.support.pages import follow
from tests.support.runs import series


def test_the_page_leads_from_an_empty_folder_to_trained_agents(tmp_path):
    follow("docs/your-own.md", tmp_path)

    folders = (by_number(tmp_path / "outputs" / name) for name in ("first", "both/0", "both/1"))
    first, waves, a2c = map(RunFolder, folders)
    for run in first, waves, a2c:
        assert run.read_result().test["return"] >= run.read_config()["expect"]["return"]
    assert series(waves.path, "corridor/exits")[-1][1] > 10
    assert (
        "network.encoder.network.linear.weight"
        in (checkpoints.load(waves.best)["policy"]["weights"])
    )
    assert series(a2c.path, "learn/loss")
