# Trials of several episodes, of any environment.family
_target_: rlexp.domains.meta.trials.Trials
