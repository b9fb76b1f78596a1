# Replay with goals that the episode went on to reach
_target_: rlexp.memories.replay.ReplayMemory
hindsight: future
