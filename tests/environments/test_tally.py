from rlexp.environments.tally import Tally


def test_an_episode_without_a_key_counts_as_zero_except_in_a_mean():
    tally = Tally({"success": "last", "cost": "sum", "speed": "mean"})
    tally.add({"other": 1})
    assert tally.measures() == {"success": 0, "cost": 0}
