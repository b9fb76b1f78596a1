# Learned noise on the policy's weights
_target_: rlexp.exploration.greedy.NoisyLayers
