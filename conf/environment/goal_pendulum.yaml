# The pendulum from hanging down, as a goal environment that rewards only being upright
_target_: rlexp.environments.classic_control.GoalPendulum
