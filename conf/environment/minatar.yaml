# A MinAtar game on a 10x10 grid: Breakout, or set environment.id
_target_: rlexp.environments.gym.GymEnvironment
id: MinAtar/Breakout-v1
