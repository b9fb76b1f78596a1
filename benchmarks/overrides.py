"""A row as rlexp's command-line overrides."""

from benchmarks.algorithms import DQN, Linear, Rainbow, value_at
from benchmarks.rows import BUILT_IN, CARTPOLE, PENDULUM, Row

# The settings that rlexp keeps outside its `agent` group.
GROUPS = {"capacity": "memory", "epsilon": "exploration", "deviation": "exploration"}
ONLINE_ONLY = (*GROUPS, "train_every", "gradient_steps")
SCRIPTS = {CARTPOLE: "CartPoleReflex", PENDULUM: "PendulumPump"}  # who makes the offline logs


def overrides(row: Row) -> list[str]:
    values = {
        **environment(row),
        "environment.num_envs": row.num_envs,
        **{f"{GROUPS.get(name, 'agent')}.{name}": value for name, value in agent(row).items()},
        **budget(row),
        "schedule.test_every": None,
        "schedule.test_episodes": row.test_episodes,
    }
    return row.agent.choices.split() + [f"{key}={text(value)}" for key, value in values.items()]


def environment(row: Row) -> dict[str, object]:
    if row.builtin and row.env_id in BUILT_IN:
        return {"environment": BUILT_IN[row.env_id]}
    return {"environment": "atari" if row.images else "gym", "environment.id": row.env_id}


def agent(row: Row) -> dict[str, object]:
    values = dict(vars(row.agent))
    if row.offline:
        return {name: value for name, value in values.items() if name not in ONLINE_ONLY}
    if isinstance(row.agent, Rainbow):
        del values["epsilon"]  # it explores by noisy layers
    elif isinstance(row.agent, DQN):
        values["epsilon"] = after_heatup(row.agent.epsilon, row)
    return values


def budget(row: Row) -> dict[str, object]:
    if row.offline:
        return {
            "memory.behaviour.script._target_": f"rlexp.logs.scripts.{SCRIPTS[row.env_id]}",
            "memory.behaviour.explore": 1,
            "memory.behaviour.steps": row.heatup,
            "memory.held_out": 0,
            "schedule.train": f"{row.updates}updates",
        }
    return {"schedule.heatup": row.heatup, "schedule.train": row.steps - row.heatup}


def after_heatup(ramp: float | Linear, row: Row) -> float | Linear:
    """The peers' schedules run during heatup too, and rlexp's start after it."""
    if not isinstance(ramp, Linear):
        return ramp
    steps = ramp.over * row.steps
    if steps <= row.heatup:
        return ramp.end
    start = value_at(ramp, row.heatup / row.steps)
    return Linear(start, ramp.end, (steps - row.heatup) / (row.steps - row.heatup))


def text(value: object) -> str:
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
