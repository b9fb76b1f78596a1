"""The updates of the agents whose actor climbs a critic, against their papers'."""

import copy
import math

import pytest
import torch
from torch import nn
from torch.distributions import Normal

from rlexp.core.steps import MASK
from tests.support.lessons import LR, ROWS, UPDATES, Lesson, descent, encode, follow, tensors


def values(critics, features, action):
    return torch.stack([each(torch.cat([features, action], 1))[:, 0] for each in critics.members])


def test_sac():
    def sample(features, noise):
        mean, log_std = actor.head.moments(actor.torso(features)).chunk(2, 1)
        raw = mean + log_std.exp() * torch.tensor(noise)
        log_prob = Normal(mean, log_std.exp()).log_prob(raw) + 2 * raw.cosh().log()
        return raw.tanh(), log_prob.sum(1)

    lesson = Lesson("sac", tau=0.3, initial_temperature=0.5, target_entropy=0.9)
    agent = lesson.agent
    lesson.disturb(agent.target)
    actor, critics, target = copy.deepcopy((agent.network, agent.critics, agent.target.network))
    log_temperature = nn.ParameterList([torch.tensor(math.log(0.5))])
    improve_critics, improve_actor = descent(critics), descent(actor.torso, actor.head)
    tune_temperature = descent(log_temperature, max_norm=math.inf)
    for _ in range(UPDATES):
        seen, action, reward, discount, following, weight, _ = tensors(batch := lesson.batch())
        noise = lesson.numbers(shape=(ROWS, 2)), lesson.numbers(shape=(ROWS, 2))
        temperature = log_temperature[0].detach().exp()

        with torch.no_grad():
            next_action, log_prob = sample(encode(actor.encoder, following), noise[0])
            next_q = torch.minimum(*values(target, encode(target.encoder, following), next_action))
            goal = reward + discount * (next_q - temperature * log_prob)
        features = encode(critics.encoder, seen)
        q = values(critics, features, action)
        q_loss = sum((weight * (each - goal).square()).mean() for each in q) / 2
        grad_norm = improve_critics(q_loss)
        follow(target, critics, 0.3)

        action, log_prob = sample(features.detach(), noise[1])
        worth = torch.minimum(*values(critics, features.detach(), action))
        policy_loss = (weight * (temperature * log_prob - worth)).mean()
        entropy = -(weight @ log_prob.detach()) / weight.sum()
        tune_temperature(log_temperature[0] * (entropy - 2 * 0.9))
        lesson.check(
            (batch, noise),
            (q - goal).abs().mean(0),
            q_loss=q_loss,
            policy_loss=policy_loss,
            q=q.mean(),
            entropy=entropy,
            temperature=temperature,
            grad_norm=grad_norm,
            actor_grad_norm=improve_actor(policy_loss),
        )


def proposal(actor, features):
    return actor.head.action(actor.torso(features)).tanh()


def check_deterministic(lesson, delay, actor_lr, next_point, point=torch.clone):
    agent = lesson.agent
    lesson.disturb(agent.target)
    online = nn.ModuleDict({"actor": agent.network, "critics": agent.critics})
    online, target = copy.deepcopy((online, agent.target.network))
    actor, critics = online.values()
    improve_critics = descent(critics)
    improve_actor = descent(actor.torso, actor.head, lr=actor_lr)
    for update in range(1, 2 * delay + 2):
        seen, action, reward, discount, following, weight, _ = tensors(batch := lesson.batch())
        noise = agent.update_noise(ROWS)
        next_features = encode(target.actor.encoder, following)
        chosen = next_point(target, next_features, following, noise)
        goal = reward + discount * values(target.critics, next_features, chosen).amin(0)
        q = values(critics, encode(critics.encoder, seen), point(action))
        q_loss = sum((weight * (each - goal).square()).mean() for each in q) / 2
        reported = {"q_loss": q_loss, "q": q.mean(), "grad_norm": improve_critics(q_loss)}
        if update % delay == 0:
            features = encode(critics.encoder, seen).detach()
            loss = -(weight * values(critics, features, proposal(actor, features))[0]).mean()
            reported |= {"policy_loss": loss, "actor_grad_norm": improve_actor(loss)}
            follow(target, online, 0.3)
        lesson.check((batch, noise), (q - goal).abs().mean(0), **reported)


def test_td3():
    def smoothed(target, features, seen, noise):
        noise = torch.tensor(noise * 0.8).clip(-0.9, 0.9)
        return (proposal(target.actor, features) + noise).clip(-1, 1)

    lesson = Lesson("td3", tau=0.3, target_noise=0.8, target_noise_clip=0.9, actor_lr=0.01)
    assert len(lesson.agent.critics.members) == 2
    check_deterministic(lesson, delay=2, actor_lr=0.01, next_point=smoothed)


def test_ddpg():
    lesson = Lesson("ddpg", tau=0.3)
    assert len(lesson.agent.critics.members) == 1
    check_deterministic(
        lesson, 1, LR, lambda target, features, *_: proposal(target.actor, features)
    )


@pytest.mark.parametrize("neighbours", [1, 2, 5])
def test_wolpertinger(neighbours):
    def point(action):
        return action / 2 - 1

    def refined(target, features, seen, noise):
        chosen = []
        for row, wanted in enumerate(proposal(target.actor, features)):
            allowed = point(seen[MASK][row].nonzero())
            near = sorted(allowed, key=lambda each: abs(each - wanted))[:neighbours]
            worth = values(target.critics, features[[row] * len(near)], torch.stack(near))
            chosen.append(near[worth[0].argmax()])
        return torch.stack(chosen)

    check_deterministic(
        Lesson("wolpertinger", tau=0.3, neighbours=neighbours), 1, LR, refined, point
    )
