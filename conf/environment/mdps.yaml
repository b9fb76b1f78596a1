# Trials of episodes in a new random MDP each
_target_: rlexp.domains.meta.trials.Trials
family:
  _target_: rlexp.domains.meta.families.RandomMDP
