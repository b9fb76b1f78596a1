# A sample from the policy's own distribution
_target_: rlexp.exploration.stochastic.Stochastic
