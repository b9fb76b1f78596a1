"""Time rlexp beside other libraries: `python -m benchmarks.compare --help`."""
