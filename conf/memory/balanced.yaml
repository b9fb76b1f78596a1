# Replay that draws each action, or each sign of the reward, equally often
_target_: rlexp.memories.replay.ReplayMemory
draw: balanced
