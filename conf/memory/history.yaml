# The replay memory, with a policy that sees the latest frames of its episode
_target_: rlexp.memories.replay.ReplayMemory
frames: 4
