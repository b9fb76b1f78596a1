# The root of every run. Settings and their defaults stand beside the code: `rlexp list agent=ppo`.
defaults:
  - _self_
  - environment: null
  - agent: null
  - schedule: default
  - presets@_global_: null

hydra:
  job:
    name: rlexp
  run:
    dir: outputs/${name}/${now:%Y-%m-%d_%H-%M-%S}_${unique:}
  sweep:
    dir: ${hydra.run.dir}
    subdir: auto # the job's number and what differs
