"""Recurrent agents, and a plain loop over each episode to compare them with."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlexp.core.phases import RunPhase
from rlexp.core.settings import setting
from rlexp.core.spaces import Spaces
from rlexp.core.steps import STATE
from tests.support.toy_tasks import ToyTask, observed


def remembering(kind="gru", **settings):
    return {"recurrent": kind, "recurrent_size": 6, "sequence_length": 3} | settings


class Endings(ToyTask):
    """Noise. Episodes take their lengths and endings from a list, in turn."""

    class Settings(ToyTask.Settings):
        episodes: list[tuple[int, bool]] = setting(..., "how long, and whether it terminates")

    def __init__(self, settings):
        super().__init__(settings)
        self.spaces = Spaces(Box(-np.inf, np.inf, (1,)), Discrete(2))
        self.rng = np.random.default_rng(0)

    def begin(self, copies, seeds):
        return observed(self.rng.normal(size=len(copies)))

    def advance(self, actions):
        episodes = np.array(self.settings.episodes)
        length, terminates = episodes[self.numbers % len(episodes)].T
        over, (seen, reward) = self.lengths + 1 == length, self.rng.normal(size=(2, self.copies))
        return observed(seen), reward, over & (terminates == 1), over & (terminates == 0)


def collect(graph, steps):
    """Act and store, without learning."""
    agent, environment, transitions = graph.agent, graph.environment, []
    for _ in range(steps):
        transition, _ = environment.step(agent.act(environment.observation, RunPhase.TRAIN, 0))
        agent.observe(transition, RunPhase.TRAIN)
        transitions.append(transition)
    return transitions


@torch.no_grad()
def plain_features(encoder, transitions):
    """Those of each observation and of each next observation: two of [steps, copies, size]."""

    def after(state, observation, copy):
        row = {key: torch.tensor(values[[copy]]) for key, values in observation.items()}
        return encoder.states(row | {STATE: state})

    copies = len(transitions[0].reward)
    features = torch.zeros(2, len(transitions), copies, encoder.size)
    for copy in range(copies):
        state = fresh = torch.zeros(1, encoder.state_size)
        for time, step in enumerate(transitions):
            state = after(state, step.observation, copy)
            both = torch.cat([state, after(state, step.next_observation, copy)])
            features[:, time, copy] = encoder.features(both)
            if step.terminated[copy] or step.truncated[copy]:
                state = fresh
    return features
