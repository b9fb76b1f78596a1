"""The training loop, its schedule and its tests."""
