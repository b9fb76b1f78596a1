# The agent's own exploration, and a reward for novelty by random network distillation
novelty: 1.0
