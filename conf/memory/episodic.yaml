# Replay of the episodes that have ended
_target_: rlexp.memories.replay.ReplayMemory
whole_episodes: true
