import math

import pytest

from rlexp import Callback, RunPhase
from tests.support.toy_runs import build, run
from tests.support.toy_tasks import Script


class Diary(Callback):
    def __init__(self, entries, name=""):
        self.note = lambda text: entries.append(name + text)

    def on_phase_start(self, graph, phase):
        self.note(f"<{phase}")

    def on_phase_end(self, graph, phase):
        self.note(f"{phase}>")

    def on_episode_end(self, graph, phase, episode):
        self.note(f"{phase}#{episode.number}")


def run_with(*callbacks, **schedule):
    """Every step is one whole episode."""
    schedule = {"heatup": 1, "train": 4, "test_episodes": 2} | schedule
    return run(build("dqn", Script, callbacks, environment={"num_envs": 1}, schedule=schedule))


def test_episodes_end_inside_their_phase_and_phases_do_not_overlap():
    run_with(Diary(entries := []), test_every=2)
    assert " ".join(entries) == (
        "<heatup heatup#0 heatup> "
        "<train train#1 train#2 train> <test test#0 test#1 test> "
        "<train train#3 train#4 train> <test test#0 test#1 test>"
    )


def test_every_callback_hears_a_phase_end_before_any_hears_the_next_start():
    run_with(Diary(entries := [], "A"), Diary(entries, "B"), train=1)
    assert " ".join(entries) == (
        "A<heatup B<heatup Aheatup#0 Bheatup#0 Aheatup> Bheatup> "
        "A<train B<train Atrain#1 Btrain#1 Atrain> Btrain>"
    )


def test_a_users_signals_are_summarised_with_the_rest():
    class Numbers(Callback):
        def on_episode_end(self, graph, phase, episode):
            graph.signals.add("mine/number", episode.number)
            graph.signals.set("mine/episodes", graph.counters[phase].episodes)

    log = run_with(Numbers(), heatup=0, train=6, log_every=3)
    assert log.steps("mine/number") == log.steps("train/return") == [3, 6]
    assert log.values("mine/number") == [1, 4]
    assert (log.values("mine/number/min"), log.values("mine/number/max")) == ([0, 3], [2, 5])
    assert log.values("mine/number/std") == pytest.approx([math.sqrt(2 / 3)] * 2)
    assert log.values("mine/episodes") == [3, 6]


def test_a_signal_added_at_the_very_end_is_logged():
    class Farewell(Callback):
        def on_phase_end(self, graph, phase):
            graph.signals.set(f"mine/{phase}", 1)

    assert run_with(Farewell(), log_every=2).steps("mine/train") == [5]


def test_a_callback_can_finish_training_which_is_then_tested():
    class Enough(Callback):
        def on_episode_end(self, graph, phase, episode):
            if phase is RunPhase.TRAIN and episode.number == 3:
                graph.finish()

    log = run_with(Enough(), train=100, test_every=50)
    assert (log.steps("test/return"), log.saves) == ([4], ["best"])
