# Drifting noise on a continuous action
_target_: rlexp.exploration.action_noise.OrnsteinUhlenbeck
