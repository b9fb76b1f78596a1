# Actions in proportion to exp(Q / temperature)
_target_: rlexp.exploration.stochastic.Boltzmann
