# The latest steps, used once and dropped
_target_: rlexp.memories.rollout.RolloutMemory
