# Trials of pulls on a new bandit each
_target_: rlexp.domains.meta.trials.Trials
family:
  _target_: rlexp.domains.meta.families.Bandit
