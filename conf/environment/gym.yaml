# Any Gymnasium environment: set environment.id
_target_: rlexp.environments.gym.GymEnvironment
