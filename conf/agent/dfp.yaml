# Direct future prediction of the reward or of measurements
defaults:
  - /memory@_global_.memory: episodic
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.dfp.DFP
train_every: 4
