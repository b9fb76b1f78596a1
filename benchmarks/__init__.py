"""Time rlexp beside Stable-Baselines3, SBX and rejax: `python -m benchmarks.compare --help`."""
