"""What a TensorBoard that is already running makes of a resumed run."""

from contextlib import closing

import pytest

from rlexp.signals.sinks import TensorBoardSink
from tests.support.boards import serving, settled


@pytest.mark.full
@pytest.mark.parametrize("fast", [True, False])
def test_a_running_server_follows_each_kind_of_resume(tmp_path, fast):
    def live(state, value, steps):
        """One life of the run, which is saved after its first step."""
        with closing(TensorBoardSink(tmp_path, state)) as sink:
            saved = []
            for step in steps:
                sink.write(step, {"x": value})
                saved.append(sink.state_dict())
        return saved[0]

    def check(*points):
        assert settled(lambda: board.curve(".", "x"), list(points), 10) == list(points)

    live(None, 1, [10, 20, 30])
    with serving(tmp_path, fast) as board:
        check((10, 1), (20, 1), (30, 1))
        state = live(None, 2, [10, 25])  # it died before its first checkpoint
        check((10, 2), (25, 2))
        live(state, 3, [20, 40])
        check((10, 2), (20, 3), (40, 3))
        live(state, 4, [15])  # it died again before another checkpoint
        check((10, 2), (15, 4))
