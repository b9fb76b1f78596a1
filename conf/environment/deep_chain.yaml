# A chain whose large reward lies at the far end
_target_: rlexp.environments.puzzles.DeepChain
