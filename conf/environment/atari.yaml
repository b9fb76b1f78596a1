# An Atari game as four grey 84x84 frames: set environment.id, such as ALE/Pong-v5
_target_: rlexp.environments.gym.GymEnvironment
id: ALE/Pong-v5
kwargs:
  frameskip: 1  # the preprocessing skips frames itself
max_steps: 27000
wrappers:
  - _target_: gymnasium.wrappers.AtariPreprocessing
  - _target_: gymnasium.wrappers.FrameStackObservation
    stack_size: 4
