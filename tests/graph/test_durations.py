import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlexp.graph.durations import Counters, Duration, Period
from rlexp.graph.schedule import Schedule

durations = st.one_of(
    st.builds(Duration, st.integers(0, 10**12), st.sampled_from(["steps", "episodes", "updates"])),
    st.builds(Duration, st.floats(1e-6, 1e7), st.just("seconds")),
)


@pytest.mark.parametrize(
    ("spellings", "amount", "unit"),
    [
        ([50_000, 5e4, "5e4", "50k", "50K", "0.05M", "50_000", "50k steps"], 50_000, "steps"),
        (["250episodes", "0.25k Episodes"], 250, "episodes"),
        (["1update", "1updates"], 1, "updates"),
        (["90s", "90 sec", "1.5min", "1.5minutes", "0.025h"], 90, "seconds"),
        (["0.5s", ".5seconds"], 0.5, "seconds"),
    ],
)
def test_spellings(spellings, amount, unit):
    assert {Duration.from_config(spelling) for spelling in spellings} == {Duration(amount, unit)}


@given(durations)
def test_a_duration_reads_back_from_its_config(duration):
    assert Duration.from_config(duration.to_config()) == duration


@pytest.mark.parametrize(
    ("spellings", "message"),
    [
        ([-1, "-1min", 1.5, "2.5episodes", "0.1updates"], "whole number"),
        (["10m", "10 m", "5ms"], "10M or 10min"),
        (["500msec"], "10M or 10min"),
        (["", None, True, "min", "3days", "1h30min", "nan", float("inf"), [5]], "like 250episodes"),
    ],
)
def test_a_mistake_is_refused_with_advice(spellings, message):
    for spelling in spellings:
        with pytest.raises(ValueError, match=message):
            Duration.from_config(spelling)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test_every": 0}, "null to switch it off"),
        ({"log_every": "0min"}, "null to switch it off"),
        ({"heatup": "10updates"}, "heatup makes none"),
        ({"test_every": None, "stop_at": 1}, "needs periodic tests"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Schedule(**settings)


def test_a_share_is_of_the_durations_own_unit_and_stops_at_one():
    counters = Counters(steps=500, episodes=5)
    durations = Duration(20, "episodes"), Duration(20), Duration(0), Duration(20, "updates")
    assert [duration.share(counters) for duration in durations] == [0.25, 1, 1, 0]


@given(st.integers(1, 20), st.lists(st.integers(0, 50), max_size=30))
def test_a_period_falls_due_when_a_stride_passes_a_multiple(every, strides):
    period, now = Period(Duration(every)), Counters()
    for stride in strides:
        passed = any((now.steps + ahead + 1) % every == 0 for ahead in range(stride))
        now.steps += stride
        assert period.due(now) == passed
        if passed:
            period.done(now)
