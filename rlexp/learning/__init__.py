"""Returns, the optimiser, and the steps that run eagerly or compiled."""
