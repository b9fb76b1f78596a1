# CartPole-v1, built in and batched
_target_: rlexp.environments.classic_control.CartPole
