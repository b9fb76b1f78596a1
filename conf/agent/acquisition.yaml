# Learns which of a row's costly features to buy, and to classify it by them
defaults:
  - /memory@_global_.memory: recent
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_
_target_: rlexp.domains.acquisition.agent.Acquirer
