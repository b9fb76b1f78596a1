"""Where an agent keeps its experience."""
