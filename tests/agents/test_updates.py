"""Each agent's whole update, against the paper's in torch's own distributions and optimiser.

The task has an image, a normalised vector, and discrete actions in two masked parts. Only the
agent's layers are borrowed, as copies. Each test makes several updates, so that what is reported
by a later one checks the gradients and the step of those before it.
"""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Categorical, Normal
from torch.nn import functional

from rlexp.agents.on_policy import Experience
from rlexp.core.steps import MASK, Batch
from rlexp.core.trees import map_leaves
from tests.support.toy_runs import build
from tests.support.toy_tasks import Medley

ROWS, UPDATES, LR, MAX_NORM = 16, 3, 0.003, 0.3
SIZES, VECTOR, CENTRE, SPREAD = [2, 3], "observation.state.1", 0.3, 0.5


class Lesson:
    """An agent, and random rows for it."""

    def __init__(self, name, **settings):
        settings |= {"batch_size": ROWS, "lr": LR, "max_grad_norm": MAX_NORM}
        graph = build(name, Medley, agent=settings | {"normalize_observations": True})
        self.agent, self.task, self.rng = graph.agent, graph.environment, np.random.default_rng(0)
        standardizer = self.agent.policy.normalizer.by_key[VECTOR]
        standardizer.mean.fill_(CENTRE)
        standardizer.scale.fill_(SPREAD)

    def numbers(self, deviation=1, shape=ROWS):
        return self.rng.normal(0, deviation, shape).astype(np.float32)

    def acted(self):
        seen = self.task.noise(ROWS)
        return seen, self.task.spaces.actions.random(self.rng, ROWS, seen.get(MASK))

    def batch(self):
        discount = self.rng.choice(np.float32([0, 0.81, 0.9]), ROWS)
        return Batch(*self.acted(), self.numbers(2), discount, self.task.noise(ROWS))

    def disturb_target(self):
        flat = self.agent.target.flat
        flat += torch.tensor(self.numbers(0.1, len(flat)))

    def check(self, arguments, **expected):
        expected = {name: value.item() for name, value in expected.items()}
        assert self.agent.update_step(*arguments) == pytest.approx(expected, rel=2e-4, abs=2e-6)


def tensors(tree):
    return map_leaves(torch.tensor, tree)


def encode(encoder, seen):
    return encoder(seen | {VECTOR: (seen[VECTOR] - CENTRE) / SPREAD})


def descent(*modules, max_norm=MAX_NORM, **options):
    """A function that takes one step down a loss, and returns the gradient's norm."""
    parameters = list(nn.ModuleList(modules).parameters())
    optimizer = torch.optim.Adam(parameters, LR, **options)

    def descend(loss):
        optimizer.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(parameters, max_norm)
        optimizer.step()
        return norm

    return descend


def legal_parts(scores, seen):
    return scores.masked_fill(~seen[MASK], -torch.inf).split(SIZES, 1)


@pytest.mark.parametrize("name", ["ppo", "ppo_continuous"])
def test_ppo(name):
    lesson = Lesson(name, clip_range=0.15, ent_coef=0.1, vf_coef=0.7)
    actor, critic = copy.deepcopy((lesson.agent.policy.network, lesson.agent.critic))
    descend = descent(actor, critic, eps=1e-5)
    for _ in range(UPDATES):
        rows = lesson.acted()
        seen, action = tensors(rows)
        features = encode(actor.encoder, seen)
        hidden = actor.torso(features)
        if name == "ppo":
            parts = [Categorical(logits=x) for x in legal_parts(actor.head.scores(hidden), seen)]
        else:
            means = actor.head.mean(hidden).T
            parts = list(map(Normal, means, actor.head.log_std.exp()))
        log_prob = sum(part.log_prob(chosen) for part, chosen in zip(parts, action.T, strict=True))
        old_log_prob = log_prob.detach().numpy() + lesson.numbers(0.3)
        experience = Experience(*rows, old_log_prob, lesson.numbers(3) + 5, lesson.numbers())

        given = tensors(experience)
        ratio = (log_prob - given.log_prob).exp()
        advantage = (given.advantage - given.advantage.mean()) / given.advantage.std(correction=0)
        capped = torch.where(advantage > 0, ratio.clamp(max=1.15), ratio.clamp(min=0.85))
        policy_loss = -(capped * advantage).mean()
        value_loss = functional.mse_loss(critic(features)[:, 0], given.value_target)
        entropy = sum(part.entropy() for part in parts).mean()
        lesson.check(
            (experience, np.full(ROWS, 1 / ROWS)),
            policy_loss=policy_loss,
            value_loss=value_loss,
            entropy=entropy,
            kl=(ratio - 1 - ratio.log()).mean(),
            clip_fraction=((ratio < 0.85) | (ratio > 1.15)).float().mean(),
            grad_norm=descend(policy_loss + 0.7 * value_loss - 0.1 * entropy),
        )


@pytest.mark.parametrize("dueling", [False, True])
@pytest.mark.parametrize("double", [False, True])
def test_dqn(double, dueling):
    def q_values(network, seen):
        hidden = network.torso(encode(network.encoder, seen))
        q = network.head.scores(hidden)
        if dueling:
            q = q - q.mean(1, keepdim=True) + network.head.value(hidden)
        return legal_parts(q, seen)

    def at(parts, actions):
        return torch.stack([q[range(ROWS), a] for q, a in zip(parts, actions, strict=True)])

    lesson = Lesson("dqn", double=double, dueling=dueling)
    lesson.disturb_target()
    online, target = copy.deepcopy((lesson.agent.policy.network, lesson.agent.target.network))
    descend = descent(online)
    for _ in range(UPDATES):
        seen, action, reward, discount, following = tensors(batch := lesson.batch())
        best = [q.argmax(1) for q in q_values(online if double else target, following)]
        goal = reward + discount * at(q_values(target, following), best).mean(0)
        q = at(q_values(online, seen), action.T)
        loss = functional.smooth_l1_loss(q, goal.expand_as(q))
        lesson.check((batch, ()), q_loss=loss, q=q.mean(), grad_norm=descend(loss))


def test_sac():
    def sample(features, noise):
        mean, log_std = actor.head.moments(actor.torso(features)).chunk(2, 1)
        raw = mean + log_std.exp() * torch.tensor(noise)
        log_prob = Normal(mean, log_std.exp()).log_prob(raw) + 2 * raw.cosh().log()
        return raw.tanh(), log_prob.sum(1)

    def twins(network, features, action):
        return [member(torch.cat([features, action], 1))[:, 0] for member in network.members]

    lesson = Lesson("sac", tau=0.3, initial_temperature=0.5, target_entropy=0.9)
    lesson.disturb_target()
    agent = lesson.agent
    actor, critics, target = copy.deepcopy(
        (agent.policy.network, agent.critics, agent.target.network)
    )
    log_temperature = nn.ParameterList([torch.tensor(math.log(0.5))])
    improve_critics, improve_actor = descent(critics), descent(actor.torso, actor.head)
    tune_temperature = descent(log_temperature, max_norm=math.inf)
    for _ in range(UPDATES):
        seen, action, reward, discount, following = tensors(batch := lesson.batch())
        noise = lesson.numbers(shape=(ROWS, 2)), lesson.numbers(shape=(ROWS, 2))
        temperature = log_temperature[0].detach().exp()

        with torch.no_grad():
            next_action, log_prob = sample(encode(actor.encoder, following), noise[0])
            next_q = torch.minimum(*twins(target, encode(target.encoder, following), next_action))
            goal = reward + discount * (next_q - temperature * log_prob)
        features = encode(critics.encoder, seen)
        q = twins(critics, features, action)
        q_loss = sum(functional.mse_loss(each, goal) for each in q) / 2
        grad_norm = improve_critics(q_loss)
        for slow, fast in zip(target.parameters(), critics.parameters(), strict=True):
            slow.copy_(0.7 * slow + 0.3 * fast.detach())

        action, log_prob = sample(features.detach(), noise[1])
        worth = torch.minimum(*twins(critics, features.detach(), action))
        policy_loss = (temperature * log_prob - worth).mean()
        tune_temperature(-(log_temperature[0] * (log_prob.detach() + 2 * 0.9)).mean())
        lesson.check(
            (batch, noise),
            q_loss=q_loss,
            policy_loss=policy_loss,
            q=torch.stack(q).mean(),
            entropy=-log_prob.mean(),
            temperature=temperature,
            grad_norm=grad_norm,
            actor_grad_norm=improve_actor(policy_loss),
        )
