"""Batches of environment copies."""
