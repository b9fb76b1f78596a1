# Replay of the latest steps only
_target_: rlexp.memories.replay.ReplayMemory
capacity: 5000
