import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from rlexp.core.schedules import Amount, Share, ValueSchedule

shares = st.integers(0, 1000).map(lambda thousandths: thousandths / 1000)
values = st.floats(-100, 100)
points = st.dictionaries(shares, values, min_size=1, max_size=5).map(lambda at: sorted(at.items()))
ramps = st.fixed_dictionaries(
    {"start": st.floats(1e-6, 100), "end": st.floats(1e-6, 100)},
    optional={"over": st.floats(0.01, 1), "shape": st.sampled_from(["linear", "exponential"])},
)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (0.3, [0.3] * 5),
        ("3e-4", [3e-4] * 5),
        ({"start": 1, "end": 0}, [1, 0.75, 0.5, 0, 0]),
        ({"start": 1, "end": 0.2, "over": 0.5}, [1, 0.6, 0.2, 0.2, 0.2]),
        ({"start": 16, "end": 1, "shape": "exponential"}, [16, 8, 4, 1, 1]),
        ([[0.25, 1], [0.75, 3], [1, 0]], [1, 1, 2, 0, 0]),
    ],
)
def test_values_by_hand(config, expected):
    schedule = ValueSchedule.from_config(config)
    assert [schedule(progress) for progress in (0, 0.25, 0.5, 1, 2)] == pytest.approx(expected)


@given(points, shares)
def test_points_are_joined_by_straight_lines(points, progress):
    expected = np.interp(progress, *zip(*points, strict=True))
    assert ValueSchedule.from_config(points)(progress) == pytest.approx(expected, abs=1e-9)


@given(values | ramps | points)
def test_a_schedule_read_back_from_its_config_gives_the_same_values(config):
    schedule = ValueSchedule.from_config(config)
    again = ValueSchedule.from_config(json.loads(json.dumps(schedule.to_config())))
    for progress in np.linspace(0, 1, 21):
        assert again(progress) == schedule(progress)


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        (ValueSchedule, "fast", "number"),
        (ValueSchedule, True, "number"),
        (ValueSchedule, float("nan"), "finite"),
        (ValueSchedule, [[0, float("inf")]], "finite"),
        (ValueSchedule, [], "rising order"),
        (ValueSchedule, [[0.5, 1], [0.5, 0]], "rising order"),
        (ValueSchedule, [[0, 1], [50_000, 0]], "share of the budget"),
        (ValueSchedule, {"start": 1, "end": 0, "over": 10_000}, "share of the budget"),
        (ValueSchedule, {"start": 1, "end": 0, "over": 0}, "greater than 0"),
        (ValueSchedule, {"start": 1, "end": 0, "shape": "exponential"}, "above 0"),
        (ValueSchedule, {"start": 1, "end": 0, "ovre": 0.5}, "ovre"),
        (Amount, {"start": 1, "end": -1}, "0 or more"),
        (Share, [[0, 0], [0.5, 1.5], [1, 0]], "0 to 1"),
    ],
)
def test_a_mistake_is_refused(kind, config, message):
    with pytest.raises(ValueError, match=message):
        TypeAdapter(kind).validate_python(config)
