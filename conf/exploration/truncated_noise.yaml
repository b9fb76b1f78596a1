# Gaussian noise that is cut off at the action's bounds
_target_: rlexp.exploration.action_noise.TruncatedNoise
