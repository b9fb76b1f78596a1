"""Named streams of numbers, their statistics, and where they are written."""
