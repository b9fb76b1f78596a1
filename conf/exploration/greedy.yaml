# Always the policy's best action
_target_: rlexp.exploration.greedy.Greedy
