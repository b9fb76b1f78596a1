# An attention model for environment=paths, which learns by REINFORCE from many starts
defaults:
  - /memory@_global_.memory: recent
  - /exploration@_global_.exploration: stochastic
  - _self_
_target_: rlexp.domains.routing.agents.POMO
