# Flip bits until they equal a goal
_target_: rlexp.environments.puzzles.BitFlip
