"""Every agent, small, on toy tasks. An entry in `VARIANTS` puts an agent through the shared tests.

Settings are given by section: `build("dqn", Cue, agent={"lr": 0.1}, seed=3)`.
"""

import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
import torch

from rlexp.experiment.building import build_graph
from rlexp.experiment.composing import compose
from rlexp.experiment.config import Config, merged
from rlexp.learning.compiler import compile_steps
from rlexp.learning.global_random import GlobalRandom
from rlexp.learning.step import Step
from tests.support.toy_tasks import Cue


def state_value(agent, observation):
    return agent.value_stats.denormalize(agent.actor_critic(observation)[1].numpy())


def best_q(agent, observation):
    q = agent.policy(observation)
    return q.score(q.mode()).mean(-1).numpy()


def critics_q(agent, observation):
    features = agent.policy.network.encoder(agent.policy.normalizer(observation))
    return agent.critics(features, agent.policy(observation).mode()).mean(0).numpy()


class Variant(NamedTuple):
    group: str
    continuous: bool
    value: Callable  # what the agent expects to earn from each row of an observation
    settings: dict


_PPO = {"rollout_steps": 16, "epochs": 2}
_DQN = {"train_every": 8, "target_update_interval": 32, "double": False}
_SAC = {"train_every": 8, "tau": 0.2, "initial_temperature": 0.01}
VARIANTS = {
    "ppo": Variant("ppo", False, state_value, _PPO),
    "ppo_continuous": Variant("ppo", True, state_value, _PPO),
    "dqn": Variant("dqn", False, best_q, _DQN),
    "dqn_double": Variant("dqn", False, best_q, _DQN | {"double": True}),
    "dqn_dueling": Variant("dqn", False, best_q, _DQN | {"dueling": True}),
    "dqn_n_step": Variant("dqn", False, best_q, _DQN | {"n_step": 3}),
    "sac": Variant("sac", True, critics_q, _SAC),
}
DISCRETE = [name for name, variant in VARIANTS.items() if not variant.continuous]
ALGORITHMS = [name for name, variant in VARIANTS.items() if name == variant.group]


def target(kind, **arguments):
    return {"_target_": f"{kind.__module__}.{kind.__qualname__}", **arguments}


def _settings(name, task, sections):
    variant = VARIANTS[name]
    small = {
        "environment": target(task, num_envs=4, continuous=variant.continuous),
        "agent": {"hidden": [16], "batch_size": 32, "lr": 0.01, **variant.settings},
        "schedule": {"heatup": 32, "train": 128, "test_every": None, "checkpoint_every": None},
    }
    return merged(small, sections)


def overrides(name, task=Cue, **sections):
    """The command line for a whole run."""

    def flatten(key, value):
        if not isinstance(value, dict):
            return [f"{key}={json.dumps(value, separators=(',', ':'))}"]
        return [line for inner, item in value.items() for line in flatten(f"{key}.{inner}", item)]

    lines = [flatten(*section) for section in _settings(name, task, sections).items()]
    return reduce(list.__add__, lines, ["environment=cartpole", f"agent={VARIANTS[name].group}"])


@cache
def _usual_parts(group):
    config = compose(["environment=cartpole", f"agent={group}"]).config
    return {
        part: target(getattr(config, part).target) for part in ("agent", "memory", "exploration")
    }


def build(name, task=Cue, callbacks=(), **sections):
    """The same run's graph, without Hydra or a folder, which is many times faster."""
    config = Config(**merged(_usual_parts(VARIANTS[name].group), _settings(name, task, sections)))
    with GlobalRandom().seeded(config.seed, "weights"):
        graph = build_graph(config, ExitStack(), callbacks)
    graph.signals.sinks.append(Log())
    return graph


class Log:
    """Stands in for a run's folder, and notes what was logged and saved."""

    def __init__(self):
        self.rows = []
        self.saves = []

    def write(self, step, values):
        self.rows.append((step, values))

    def save_last(self, periodic):
        self.saves.append("last")

    def save_best(self):
        self.saves.append("best")

    def steps(self, name):
        return [step for step, values in self.rows if name in values]

    def values(self, name):
        return [values[name] for _, values in self.rows if name in values]


def run(graph):
    log = graph.signals.sinks[0]
    with GlobalRandom().seeded(0, "training"):
        graph.run(log)
    return log


def compiled(graph, **options):
    compile_steps(list(graph.agent.parts(Step).values()), **options)
    return graph


def weights(agent):
    """All of an agent's parameters, its targets' too, as one array."""
    modules = agent.parts(torch.nn.Module).values()
    return torch.cat([p.detach().cpu().flatten() for m in modules for p in m.parameters()]).numpy()


def assert_same_training(first, second, tolerance=1e-4):
    """Run two graphs, which must act, learn and report alike to within rounding."""
    start = weights(first.agent)
    logs = run(first), run(second)
    assert first.clock.train.updates == second.clock.train.updates >= 8
    learned, also_learned = weights(first.agent) - start, weights(second.agent) - start
    assert np.linalg.norm(also_learned - learned) < 10 * tolerance * np.linalg.norm(learned)
    for (_, expected), (_, found) in zip(logs[0].rows, logs[1].rows, strict=True):
        names = [name for name in expected if not name.startswith("time/")]
        np.testing.assert_allclose(
            [found[name] for name in names],
            [expected[name] for name in names],
            rtol=10 * tolerance,
            atol=tolerance,
            err_msg=str(names),
        )
