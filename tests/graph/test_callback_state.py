import rlexp
from tests.support.runs import SMALL_AGENTS


class Keeper(rlexp.Callback):
    saved = ("starts",)

    def __init__(self):
        self.starts = 0

    def on_phase_start(self, graph, phase):
        self.graph = graph
        self.starts += 1


def test_a_callback_may_keep_the_graph_without_saving_it(train):
    keeper = Keeper()
    result = train("environment=cartpole", *SMALL_AGENTS["ppo"], callbacks=[keeper])
    assert result.status == "finished"
    assert keeper.state_dict() == {"starts": 2}
