import pytest

from tests.support.made_up_runs import MadeUpRuns
from tests.support.working_folder import cli, here  # noqa: F401


@pytest.fixture
def made(tmp_path):
    return MadeUpRuns(tmp_path / "runs")
