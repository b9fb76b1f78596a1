"""Logged episodes: reading, recording and writing them, and judging a policy by them."""
