# MountainCar-v0, built in and batched
_target_: rlexp.environments.classic_control.MountainCar
