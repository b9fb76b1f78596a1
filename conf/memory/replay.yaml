# A ring of past steps, drawn uniformly
_target_: rlexp.memories.replay.ReplayMemory
