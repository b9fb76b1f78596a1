# Replay that draws rows by their errors
_target_: rlexp.memories.replay.ReplayMemory
draw: prioritized
