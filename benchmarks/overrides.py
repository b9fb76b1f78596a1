"""A row as rlexp's command-line overrides. All are stated, so a new default cannot move a row."""

from benchmarks.rows import DQN, PPO, TEST_EPISODES, Linear, RecurrentPPO, Row

# The settings that rlexp keeps outside its `agent` group.
GROUPS = {"capacity": "memory", "epsilon": "exploration"}

# rlexp's extras that the peers lack, switched off.
EXTRAS_OFF: dict[type, dict[str, object]] = {
    PPO: {"normalize_values": False, "log_std_init": 0},
    DQN: {"double": False, "dueling": False, "n_step": 1},
}


def overrides(row: Row, *, builtin: bool) -> list[str]:
    environment = (
        {"environment": row.builtin}
        if builtin
        else {"environment": "gym", "environment.id": row.env_id}
    )
    recurrent = isinstance(row.agent, RecurrentPPO)
    kind = PPO if recurrent else type(row.agent)
    agent = vars(row.agent) | EXTRAS_OFF.get(kind, {})
    if recurrent:
        agent |= {"recurrent": "lstm", "sequence_length": row.agent.rollout_steps}
    if isinstance(row.agent, DQN):
        agent["epsilon"] = after_heatup(row.agent.epsilon, row)
    values = {
        **environment,
        "environment.num_envs": row.num_envs,
        "agent": kind.__name__.lower(),
        **{f"{GROUPS.get(name, 'agent')}.{name}": value for name, value in agent.items()},
        "schedule.heatup": row.heatup,
        "schedule.train": row.steps - row.heatup,
        "schedule.test_every": None,
        "schedule.test_episodes": TEST_EPISODES,
        "schedule.stop_at": None,
    }
    return [f"{key}={hydra_text(value)}" for key, value in values.items()]


def after_heatup(ramp: Linear, row: Row) -> Linear:
    """The peers' schedules run during heatup too, and rlexp's start after it."""
    steps = ramp.over * row.steps
    if steps <= row.heatup:
        return Linear(ramp.end, ramp.end)
    start = ramp.start + (ramp.end - ramp.start) * row.heatup / steps
    return Linear(start, ramp.end, (steps - row.heatup) / (row.steps - row.heatup))


def hydra_text(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case tuple():
            return f"[{','.join(map(str, value))}]"
        case Linear(start, end, over):
            return f"{{start:{start},end:{end},over:{over}}}"
        case _:
            return str(value)
