# Coach's name for stochastic
_target_: rlexp.exploration.stochastic.Stochastic
