"""The updates of the agents that act by their values, against their papers'."""

import copy
import math
from itertools import product

import pytest
import torch
from torch.nn import functional

from tests.support.lessons import (
    ROWS,
    SIZES,
    UPDATES,
    Lesson,
    descent,
    follow,
    hidden_of,
    legal,
    legal_parts,
    tensors,
)

STARTS = torch.tensor([0, SIZES[0]])  # of the parts among the choices
SUPPORT = torch.linspace(-1, 4, 11)


class Means:
    """A form of value, for one action of one row."""

    atoms = staticmethod(torch.clone)
    mean = staticmethod(torch.mean)
    loss = staticmethod(functional.smooth_l1_loss)

    def target(reward, discount, atoms):
        return reward + discount * atoms


class Quantiles(Means):
    def loss(outputs, goal):
        """Equation 10 of Dabney et al., summed over the quantiles."""
        levels = [(2 * i + 1) / (2 * len(outputs)) for i in range(len(outputs))]
        return sum(
            (level - (goal < each).float()).abs()
            @ functional.huber_loss(each.expand_as(goal), goal, reduction="none")
            for level, each in zip(levels, outputs, strict=True)
        ) / len(goal)


class Histogram:
    loss = staticmethod(functional.cross_entropy)

    def atoms(outputs):
        return outputs.softmax(-1)

    def mean(atoms):
        return atoms @ SUPPORT

    def target(reward, discount, atoms):
        """Algorithm 1 of Bellemare et al."""
        goal = [0.0] * 12
        for value, chance in zip(
            (reward + discount * SUPPORT).tolist(), atoms.tolist(), strict=True
        ):
            place = (min(max(value, -1), 4) + 1) / 0.5
            lower = math.floor(place)
            goal[lower] += chance * (lower + 1 - place)
            goal[lower + 1] += chance * (place - lower)
        return torch.tensor(goal[:-1])


@pytest.mark.parametrize(
    ("name", "form", "changes"),
    [
        ("dqn", Means, {}),
        ("dqn", Means, {"double": True}),
        ("dqn", Means, {"dueling": True}),
        ("dqn", Means, {"double": True, "dueling": True}),
        ("c51", Histogram, {}),
        ("c51", Histogram, {"dueling": True, "monte_carlo": 0.3}),
        ("qr_dqn", Quantiles, {}),
        ("qr_dqn", Quantiles, {"members": 2, "double": False}),
        ("bootstrapped_dqn", Means, {}),
        ("pal", Means, {}),
        ("pal", Means, {"persistent": False}),
        ("mmc", Means, {}),
    ],
)
def test_dqn_and_its_descendants(name, form, changes):
    lesson = Lesson(name, **changes)
    agent, settings = lesson.agent, lesson.agent.settings
    lesson.disturb(agent.target)
    online, target = copy.deepcopy((agent.network, agent.target.network))
    descend = descent(online)

    def outputs(network, seen):
        """[rows, choices, members, atoms]"""
        hidden = hidden_of(network, seen)
        found = network.head.scores(hidden).view(ROWS, sum(SIZES), -1)
        if settings.dueling:
            found = found - found.mean(1, keepdim=True) + network.head.value(hidden)[:, None]
        return found.unflatten(2, (settings.members, -1))

    def means(network, seen, member):
        atoms = form.atoms(outputs(network, seen)[:, :, member])
        return torch.vmap(torch.vmap(form.mean))(atoms)

    @torch.no_grad()
    def targets(member, reward, discount, seen):
        chooser = means(online if settings.double else target, seen, member)
        best = torch.stack([q.argmax(1) for q in legal_parts(chooser, seen)], 1) + STARTS
        atoms = form.atoms(outputs(target, seen)[:, :, member])
        return torch.stack(
            [form.target(reward[i], discount[i], atoms[i, best[i]].mean(0)) for i in range(ROWS)]
        )

    def gaps(seen, action):
        parts = zip(legal_parts(means(target, seen, 0), seen), action.T, strict=True)
        return torch.stack([q.amax(1) - q[range(ROWS), taken] for q, taken in parts])

    for _ in range(UPDATES):
        batch = lesson.batch()
        if name == "bootstrapped_dqn":
            batch.extras["shares"] = lesson.numbers(shape=(ROWS, settings.members)) > 0
        if settings.monte_carlo:
            batch.extras["ending"] = lesson.outcomes()
        seen, action, reward, discount, following, weight, extras = tensors(batch)
        if name == "pal":
            gap, next_gap = gaps(seen, action), gaps(following, action)
            next_gap[:, discount == 0] = 0
            reward = reward - 0.9 * (gap.minimum(next_gap) if settings.persistent else gap).mean(0)

        given, losses, q, errors = outputs(online, seen), [], [], []
        for member in range(settings.members):
            goals = targets(member, reward, discount, following)
            if share := settings.monte_carlo and settings.monte_carlo(0):
                goals = (1 - share) * goals + share * targets(member, *extras["ending"])
            for part, row in product(range(2), range(ROWS)):
                own = given[row, action[row, part] + STARTS[part], member]
                learns = extras["shares"][row, member] if "shares" in extras else 1
                losses.append(learns * weight[row] * form.loss(own, goals[row]))
                q.append(form.mean(form.atoms(own.detach())))
                errors.append(abs(form.mean(goals[row]) - q[-1]))
        loss, error = torch.stack(losses).mean(), torch.stack(errors).view(-1, ROWS).mean(0)
        reported = {"q_loss": loss, "q": torch.stack(q).mean(), "grad_norm": descend(loss)}
        lesson.check((batch, ()), error, **reported)


def test_naf():
    lesson = Lesson("naf", tau=0.3)
    lesson.disturb(lesson.agent.target)
    online, target = copy.deepcopy((lesson.agent.network, lesson.agent.target.network))
    descend = descent(online)
    for _ in range(UPDATES):
        seen, action, reward, discount, following, weight, _ = tensors(batch := lesson.batch())
        goal = reward + discount * target.head.value(hidden_of(target, following))[:, 0]
        hidden, head = hidden_of(online, seen), online.head
        raw = head.slopes(hidden).view(ROWS, 2, 2)
        lower = raw.tril(-1) + functional.softplus(raw.diagonal(dim1=1, dim2=2)).diag_embed()
        offset = (action - head.action(hidden).tanh()).unsqueeze(2)
        q = head.value(hidden)[:, 0] - (offset.mT @ lower @ lower.mT @ offset).flatten() / 2
        loss = (weight * (goal - q).square()).mean()
        reported = {"q_loss": loss, "q": q.mean(), "grad_norm": descend(loss)}
        follow(target, online, 0.3)
        lesson.check((batch, ()), goal - q, **reported)


def test_nec():
    lesson = Lesson("nec", entries=9, neighbours=3)
    head = lesson.agent.network.head
    head.keys.copy_(torch.tensor(lesson.numbers(0.2, head.keys.shape)))
    head.values.copy_(torch.tensor(lesson.numbers(3, head.values.shape)))
    head.written.fill_(9)
    online = copy.deepcopy(lesson.agent.network)
    descend = descent(online)

    def looked_up(seen):
        key = online.head.key(hidden_of(online, seen))
        distances, order = (key[:, None, None] - head.keys).square().sum(-1).sort(stable=True)
        kernel = 1 / (distances[..., :3] + 1e-3)
        values = head.values.expand(ROWS, -1, -1).gather(2, order[..., :3])
        return (kernel / kernel.sum(-1, keepdim=True) * values).sum(-1)

    for _ in range(UPDATES):
        seen, action, reward, discount, following, weight, _ = tensors(batch := lesson.batch())
        goal = reward + discount * legal(looked_up(following), following).amax(1).detach()
        q = looked_up(seen)[range(ROWS), action[:, 0]]
        loss = (weight * (goal - q).square()).mean()
        lesson.check((batch, ()), goal - q, q_loss=loss, q=q.mean(), grad_norm=descend(loss))


def test_dfp():
    lesson = Lesson("dfp", measurements="observation.state.1", goal=[1, -2])
    online = copy.deepcopy(lesson.agent.network)
    descend = descent(online)
    for _ in range(UPDATES):
        future, known = lesson.numbers(shape=(2, ROWS, 1, 4))
        seen, action, *_, weight, extras = tensors(
            batch := lesson.batch(future=future, known=known > 0)
        )
        hidden = hidden_of(online, seen)
        predicted = online.head.scores(hidden).view(ROWS, -1, 4)
        predicted = predicted - predicted.mean(1, keepdim=True) + online.head.value(hidden)[:, None]

        # Changes per step over 1 and 2 steps, which count by 0.5 and 1.
        worth = predicted @ torch.tensor([0.5, -1, 2, -4])
        best = torch.stack([part.argmax(1) for part in legal_parts(worth, seen)], 1)
        assert lesson.agent.policy(seen).mode().tolist() == best.tolist()

        taken = predicted[torch.arange(ROWS)[:, None], action + STARTS]
        squares = torch.where(extras["known"], (taken - extras["future"]).square(), 0).mean((1, 2))
        loss = (weight * squares).mean()
        lesson.check((batch, ()), squares.sqrt(), prediction_loss=loss, grad_norm=descend(loss))
