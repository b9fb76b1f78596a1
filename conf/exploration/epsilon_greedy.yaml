# The best action, or now and then a random legal one
_target_: rlexp.exploration.epsilon_greedy.EpsilonGreedy
