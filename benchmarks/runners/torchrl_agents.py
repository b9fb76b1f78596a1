"""A row's agent, built from TorchRL's parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from tensordict import TensorDictBase
from tensordict.nn import (
    AddStateIndependentNormalScale,
    NormalParamExtractor,
    TensorDictModule,
    TensorDictSequential,
)
from torch import Tensor, nn
from torchrl import modules, objectives
from torchrl.data import Categorical, LazyTensorStorage, ReplayBuffer
from torchrl.envs import EnvBase, ExplorationType
from torchrl.objectives.value import GAE

from benchmarks import algorithms as ours
from benchmarks.rows import Row

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}
CNN_FEATURES = 512


class Pixels(nn.Sequential):
    """The network of the Atari DQN paper."""

    def __init__(self) -> None:
        shapes = {"num_cells": [32, 64, 64], "kernel_sizes": [8, 4, 3], "strides": [4, 2, 1]}
        convolutions = modules.ConvNet(4, **shapes, activation_class=nn.ReLU)
        super().__init__(convolutions, nn.Linear(64 * 7 * 7, CNN_FEATURES), nn.ReLU())

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images / 255)


class Learner(ABC):
    policy: nn.Module
    explorer: nn.Module

    def __init__(self, row: Row, env: EnvBase) -> None:
        self.row, self.agent = row, row.agent
        self.actions = env.action_spec_unbatched
        self.inputs = CNN_FEATURES if row.images else env.observation_spec["observation"].shape[-1]
        self.optimizers: list[torch.optim.Adam] = []
        self.setup()

    @abstractmethod
    def setup(self) -> None: ...

    @abstractmethod
    def learn(self, batch: TensorDictBase, steps: int) -> None:
        """From one cycle's steps. `steps` counts all so far."""

    @abstractmethod
    def update(self, minibatch: TensorDictBase) -> None: ...

    def compile(self) -> None:
        self.update = torch.compile(self.update)

    def layers(self, outputs: int, more_inputs: int = 0) -> nn.Module:
        return modules.MLP(
            self.inputs + more_inputs,
            int(outputs),
            num_cells=list(self.agent.hidden),
            activation_class=ACTIVATIONS[self.agent.activation],
        )

    def adam(self, weights: Iterable[Tensor]) -> torch.optim.Adam:
        rate = torch.tensor(ours.value_at(self.agent.lr, 0))  # a new float would compile again
        self.optimizers.append(torch.optim.Adam(weights, rate, fused=True))
        return self.optimizers[-1]

    def descend(self, optimizer: torch.optim.Adam, loss: Tensor) -> None:
        optimizer.zero_grad()
        loss.backward()
        if limit := self.agent.max_grad_norm:
            nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], limit)
        optimizer.step()


def total(losses: TensorDictBase) -> Tensor:
    return sum(value for name, value in losses.items() if name.startswith("loss"))


class PolicyGradient(Learner):
    def setup(self) -> None:
        agent, source = self.agent, "features" if self.row.images else "observation"
        actor, critic = self.actor(source), modules.ValueOperator(self.layers(1), [source])
        if self.row.images:
            encoder = TensorDictModule(Pixels(), ["observation"], [source])
            both = modules.ActorValueOperator(encoder, actor, critic)
            actor, critic = both.get_policy_operator(), both.get_value_operator()
        self.policy = self.explorer = actor
        self.advantages = GAE(
            gamma=agent.gamma, lmbda=agent.gae_lambda, value_network=critic, shifted=True
        )
        weights = {
            "entropy_bonus": bool(agent.ent_coef),
            "entropy_coeff": agent.ent_coef,
            "critic_coeff": agent.vf_coef,
            "loss_critic_type": "l2",
        }
        if isinstance(agent, ours.PPO):
            self.loss = objectives.ClipPPOLoss(actor, critic, normalize_advantage=True, **weights)
        else:
            self.loss = objectives.A2CLoss(actor, critic, **weights)
        self.optimizer = self.adam(self.loss.parameters())

    def actor(self, source: str) -> nn.Module:
        if isinstance(self.actions, Categorical):
            head, keys = self.layers(self.actions.n), ["logits"]
            distribution = torch.distributions.Categorical
        else:
            size, keys = self.actions.shape[-1], ["loc", "scale"]
            head = nn.Sequential(self.layers(size), AddStateIndependentNormalScale(size))
            distribution = modules.IndependentNormal
        return modules.ProbabilisticActor(
            TensorDictModule(head, [source], keys),
            keys,
            distribution_class=distribution,
            return_log_prob=True,
            default_interaction_type=ExplorationType.RANDOM,
        )

    def learn(self, batch: TensorDictBase, steps: int) -> None:
        agent, progress = self.agent, (steps - batch.numel()) / self.row.steps
        self.optimizer.param_groups[0]["lr"].fill_(ours.value_at(agent.lr, progress))
        if isinstance(agent, ours.PPO):
            self.loss.clip_epsilon.fill_(ours.value_at(agent.clip_range, progress))
        with torch.no_grad():
            batch = self.advantages(batch).reshape(-1).exclude("next")
        for _ in range(agent.epochs):
            for rows in torch.randperm(len(batch)).split(agent.batch_size):
                self.update(batch[rows])

    def update(self, minibatch: TensorDictBase) -> None:
        self.descend(self.optimizer, total(self.loss(minibatch)))


class OffPolicy(Learner):
    def __init__(self, row: Row, env: EnvBase) -> None:
        super().__init__(row, env)
        self.loss.make_value_estimator(gamma=row.agent.gamma)
        storage = LazyTensorStorage(row.agent.capacity)
        self.memory = ReplayBuffer(storage=storage, batch_size=row.agent.batch_size)
        self.updates = 0

    def learn(self, batch: TensorDictBase, steps: int) -> None:
        outcome = [("next", key) for key in ("observation", "reward", "done", "terminated")]
        self.memory.extend(batch.select("observation", "action", *outcome).reshape(-1))
        for _ in range(self.agent.gradient_steps if steps > self.row.heatup else 0):
            self.updates += 1
            self.replay(self.memory.sample())

    def replay(self, minibatch: TensorDictBase) -> None:
        self.update(minibatch)
        self.targets.step()


class QLearning(OffPolicy):
    def setup(self) -> None:
        agent, network = self.agent, self.layers(self.actions.n)
        if self.row.images:
            network = nn.Sequential(Pixels(), network)
        self.policy = modules.QValueActor(network, in_keys=["observation"], spec=self.actions)
        ramp = agent.epsilon
        self.epsilon = modules.EGreedyModule(
            self.actions, ramp.start, ramp.end, max(1, round(ramp.over * self.row.steps))
        )
        self.explorer = TensorDictSequential(self.policy, self.epsilon)
        self.loss = objectives.DQNLoss(self.policy, double_dqn=agent.double)
        self.targets = objectives.HardUpdate(
            self.loss, value_network_update_interval=self.row.updates_between_targets
        )
        self.optimizer = self.adam(self.loss.parameters())

    def learn(self, batch: TensorDictBase, steps: int) -> None:
        self.epsilon.step(batch.numel())
        super().learn(batch, steps)

    def update(self, minibatch: TensorDictBase) -> None:
        self.descend(self.optimizer, self.loss(minibatch)["loss"])


class QCritics(OffPolicy):
    def setup(self) -> None:
        agent, size = self.agent, self.actions.shape[-1]
        critic = modules.ValueOperator(self.layers(1, size), ["observation", "action"])
        if isinstance(agent, ours.SAC):
            self.policy = self.explorer = self.squashed_gaussian(size)
            self.loss = objectives.SACLoss(self.policy, critic, loss_function="l2")
        else:
            self.policy = TensorDictSequential(
                TensorDictModule(self.layers(size), ["observation"], ["unbounded"]),
                modules.TanhModule(["unbounded"], ["action"], spec=self.actions),
            )
            deviation = agent.deviation * float(self.actions.high.max())
            noise = modules.AdditiveGaussianModule(self.actions, 1.0, 1.0, std=deviation)
            self.explorer = TensorDictSequential(self.policy, noise)
            self.loss = self.deterministic_loss(critic)
        self.targets = objectives.SoftUpdate(self.loss, tau=agent.tau)
        if isinstance(agent, ours.TD3):
            self.critic_optimizer = self.adam(self.loss.qvalue_network_params.values(True, True))
            self.actor_optimizer = self.adam(self.loss.actor_network_params.values(True, True))
        else:  # each loss reaches only its own weights, so one optimiser serves all
            self.optimizer = self.adam(self.loss.parameters())

    def squashed_gaussian(self, size: int) -> nn.Module:
        head = nn.Sequential(self.layers(2 * size), NormalParamExtractor())
        return modules.ProbabilisticActor(
            TensorDictModule(head, ["observation"], ["loc", "scale"]),
            ["loc", "scale"],
            spec=self.actions,
            distribution_class=modules.TanhNormal,
            distribution_kwargs={"low": self.actions.low, "high": self.actions.high},
            default_interaction_type=ExplorationType.RANDOM,
        )

    def deterministic_loss(self, critic: nn.Module) -> objectives.LossModule:
        if not isinstance(self.agent, ours.TD3):
            return objectives.DDPGLoss(self.policy, critic, delay_actor=True)
        return objectives.TD3Loss(
            self.policy,
            critic,
            action_spec=self.actions,
            policy_noise=self.agent.target_noise,
            noise_clip=self.agent.target_noise_clip,
            loss_function="l2",
        )

    def replay(self, minibatch: TensorDictBase) -> None:
        actor_due = self.updates % getattr(self.agent, "policy_delay", 1) == 0
        self.update(minibatch, actor_due)
        if actor_due:
            self.targets.step()

    def update(self, minibatch: TensorDictBase, actor_due: bool = True) -> None:
        if not isinstance(self.agent, ours.TD3):
            self.descend(self.optimizer, total(self.loss(minibatch)))
            return
        self.descend(self.critic_optimizer, self.loss.value_loss(minibatch)[0])
        if actor_due:
            self.descend(self.actor_optimizer, self.loss.actor_loss(minibatch)[0])
