# Neural episodic control: values looked up among stored returns
defaults:
  - /memory@_global_.memory: recent
  - /exploration@_global_.exploration: epsilon_greedy
  - _self_

_target_: rlexp.agents.nec.NEC
n_step: 50
train_every: 16
batch_size: 32
