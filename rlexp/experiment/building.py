"""From a checked config to the objects of a run."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from textwrap import shorten

from rlexp.agents.base import Agent
from rlexp.core.context import Context
from rlexp.core.errors import RlexpError
from rlexp.core.spaces import Spaces
from rlexp.core.streams import EpisodeSeeds, Purpose
from rlexp.environments.base import Environment
from rlexp.experiment.config import Config
from rlexp.graph.callbacks import Callback
from rlexp.graph.clock import Clock
from rlexp.graph.durations import Duration
from rlexp.graph.manager import GraphManager
from rlexp.graph.testing import Tester


def build_graph(
    config: Config,
    cleanup: ExitStack,
    callbacks: Sequence[Callback] = (),
    horizon: Duration | None = None,
) -> GraphManager:
    """`cleanup` closes the environments."""
    schedule = config.schedule
    environment: Environment = cleanup.enter_context(closing(config.environment.build()))
    context = Context(
        environment.spaces, environment.copies, config.seed, environment.judge, environment.facts
    )
    agent = build_agent(config, context)
    environment.meet(agent.policy)
    if schedule.train.unit == "updates" and not agent.updates_per_step:
        raise RlexpError("schedule.train counts updates, but this agent makes none.")
    episodes = max(schedule.test_episodes, schedule.final_episodes or 0)
    tester = build_tester(config, environment.spaces, episodes, cleanup)
    if not tester.environment.may_measure(schedule.best_by):
        raise RlexpError(
            f"schedule.best_by={schedule.best_by}: tests measure return, length and any "
            "environment.info_keys."
        )
    environment.reset(EpisodeSeeds(config.seed, Purpose.TRAINING))
    clock = Clock(schedule, agent.usual_heatup, horizon)
    all_callbacks = [*(part.build() for part in config.callbacks), *callbacks]
    return GraphManager(environment, agent, tester, clock, all_callbacks)


def build_agent(config: Config, context: Context) -> Agent:
    memory = config.memory.build(context=context)
    exploration = config.exploration.build(context=context)
    return config.agent.build(context=context, memory=memory, exploration=exploration)


def build_tester(config: Config, spaces: Spaces, episodes: int, cleanup: ExitStack) -> Tester:
    environment = cleanup.enter_context(closing(config.environment_for_tests(episodes).build()))
    if spaces.action_space != environment.spaces.action_space:
        raise RlexpError(
            f"The test environment has other actions than the policy was made for: "
            f"{shorten(str(environment.spaces.action_space), 200)}, not "
            f"{shorten(str(spaces.action_space), 200)}."
        )
    if _shapes(environment.spaces) != _shapes(spaces):
        raise RlexpError(
            f"The test environment has the spaces {environment.spaces}, but the policy was made "
            f"for {spaces}."
        )
    return Tester(environment, config.seed, config.schedule.test_max_steps)


def _shapes(spaces: Spaces) -> object:
    return {key: (leaf.shape, leaf.sizes) for key, leaf in spaces.leaves.items()}
