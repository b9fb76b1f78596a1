# One member of an ensemble for each episode
_target_: rlexp.exploration.ensembles.Bootstrapped
