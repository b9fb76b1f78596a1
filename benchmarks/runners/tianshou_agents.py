"""A row's agent, built from Tianshou's parts."""

from typing import Any

from gymnasium.spaces import Discrete, Space
from tianshou import algorithm as theirs
from tianshou.algorithm.imitation import discrete_bcq, imitation_base
from tianshou.algorithm.modelfree import c51, ddpg, dqn, qrdqn, reinforce, sac
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.exploration import GaussianNoise
from tianshou.utils.net import continuous, discrete
from tianshou.utils.net.common import Net
from torch import nn
from torch.distributions import Independent, Normal

from benchmarks import algorithms as ours
from benchmarks.rows import Row

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}


def build(row: Row, observations: Space, actions: Space) -> theirs.Algorithm:
    if isinstance(row.agent, ours.BC):
        return cloning(row, observations, actions)
    if isinstance(row.agent, ours.OnPolicy):
        return on_policy(row, observations, actions)
    return (q_learning if isinstance(row.agent, ours.DQN) else q_critics)(
        row, observations, actions
    )


def adam(row: Row) -> AdamOptimizerFactory:
    factory = AdamOptimizerFactory(lr=ours.value_at(row.agent.lr, 0))
    if isinstance(row.agent.lr, ours.Linear):  # the rows' rates all fall to 0
        factory.with_lr_scheduler_factory(LRSchedulerFactoryLinear(1, row.steps, row.cycle_steps))
    return factory


def layers(row: Row, observations: Space, **more: Any) -> Net:
    return Net(
        state_shape=observations.shape,
        hidden_sizes=row.agent.hidden,
        activation=ACTIVATIONS[row.agent.activation],
        **more,
    )


def convolutions(observations: Space, actions: Discrete, **more: Any) -> nn.Module:
    # Imported here, so that other rows do not pay for it.
    from tianshou.env.atari.atari_network import DQNet, ScaledObsInputActionReprNet

    return ScaledObsInputActionReprNet(DQNet(*observations.shape, int(actions.n), **more))


def on_policy(row: Row, observations: Space, actions: Space) -> theirs.Algorithm:
    agent = row.agent
    if row.images:
        shared = convolutions(observations, actions, features_only=True, output_dim_added_layer=512)
        actor_layers = critic_layers = shared
    else:
        actor_layers, critic_layers = layers(row, observations), layers(row, observations)
    policy = stochastic_policy(actor_layers, actions)
    common = {"policy": policy, "optim": adam(row), "gamma": agent.gamma}
    if isinstance(agent, ours.Reinforce):
        return theirs.Reinforce(**common, return_standardization=True)
    common |= {
        "critic": discrete.DiscreteCritic(preprocess_net=critic_layers),  # it takes no action
        "gae_lambda": agent.gae_lambda,
        "return_scaling": agent.normalize_rewards,
        "max_batchsize": 256 if row.images else row.cycle_steps,
    }
    if isinstance(agent, ours.TRPO):
        limits = {"max_kl": agent.max_kl, "max_backtracks": agent.backtracks}
        return theirs.TRPO(**common, **limits, optim_critic_iters=agent.epochs)
    common |= {name: getattr(agent, name) for name in ("ent_coef", "vf_coef", "max_grad_norm")}
    return theirs.PPO(**common) if isinstance(agent, ours.PPO) else theirs.A2C(**common)


def stochastic_policy(torso: nn.Module, actions: Space) -> reinforce.ProbabilisticActorPolicy:
    common = {"action_space": actions, "deterministic_eval": True}
    if isinstance(actions, Discrete):
        actor = discrete.DiscreteActor(
            preprocess_net=torso, action_shape=int(actions.n), softmax_output=False
        )
        return reinforce.DiscreteActorPolicy(actor=actor, **common)
    actor = continuous.ContinuousActorProbabilistic(
        preprocess_net=torso, action_shape=actions.shape, unbounded=True
    )
    return reinforce.ProbabilisticActorPolicy(
        actor=actor, dist_fn=lambda moments: Independent(Normal(*moments), 1), **common
    )


def cloning(row: Row, observations: Space, actions: Discrete) -> theirs.Algorithm:
    actor = layers(row, observations, action_shape=int(actions.n))
    policy = imitation_base.ImitationPolicy(actor=actor, action_space=actions)
    return imitation_base.OfflineImitationLearning(policy=policy, optim=adam(row))


def q_network(row: Row, observations: Space, actions: Discrete) -> nn.Module:
    agent = row.agent
    if row.images:
        return convolutions(observations, actions)
    noisy = {"linear_layer": discrete.NoisyLinear} if isinstance(agent, ours.Rainbow) else {}
    stream = {"hidden_sizes": row.extras.get("dueling_hidden", ()), **noisy}
    return layers(
        row,
        observations,
        action_shape=int(actions.n),
        num_atoms=getattr(agent, "atoms", 1),
        softmax=isinstance(agent, ours.C51),
        dueling_param=(stream, dict(stream)) if agent.dueling else None,
        **noisy,
    )


def q_learning(row: Row, observations: Space, actions: Discrete) -> theirs.Algorithm:
    agent = row.agent
    acting = {"model": q_network(row, observations, actions), "action_space": actions}
    common = {
        "optim": adam(row),
        "gamma": agent.gamma,
        "n_step_return_horizon": agent.n_step,
        "target_update_freq": row.updates_between_targets,
    }
    if isinstance(agent, ours.C51):
        lowest, highest = agent.value_range
        policy = c51.C51Policy(**acting, num_atoms=agent.atoms, v_min=lowest, v_max=highest)
        kind = theirs.RainbowDQN if isinstance(agent, ours.Rainbow) else theirs.C51
        return kind(policy=policy, **common)
    if isinstance(agent, ours.QRDQN):
        common |= {"policy": qrdqn.QRDQNPolicy(**acting), "num_quantiles": agent.atoms}
        if isinstance(agent, ours.CQL):
            return theirs.DiscreteCQL(min_q_weight=agent.conservatism, **common)
        return theirs.QRDQN(**common)
    if isinstance(agent, ours.BCQ):
        policy = discrete_bcq.DiscreteBCQPolicy(
            imitator=q_network(row, observations, actions),
            unlikely_action_threshold=agent.threshold,
            **acting,
        )
        return theirs.DiscreteBCQ(policy=policy, **common)
    policy = dqn.DiscreteQLearningPolicy(**acting)
    return theirs.DQN(policy=policy, is_double=agent.double, **common)


def q_critics(row: Row, observations: Space, actions: Space) -> theirs.Algorithm:
    agent = row.agent

    def critic() -> nn.Module:
        torso = layers(row, observations, action_shape=actions.shape, concat=True)
        return continuous.ContinuousCritic(preprocess_net=torso)

    shapes = {"preprocess_net": layers(row, observations), "action_shape": actions.shape}
    common = {
        "policy_optim": adam(row),
        "critic": critic(),
        "critic_optim": adam(row),
        "tau": agent.tau,
        "gamma": agent.gamma,
        "n_step_return_horizon": agent.n_step,
    }
    if isinstance(agent, ours.SAC):
        actor = continuous.ContinuousActorProbabilistic(
            **shapes, unbounded=True, conditioned_sigma=True
        )
        rate = AdamOptimizerFactory(lr=row.extras.get("temperature_lr", agent.lr))
        alpha = sac.AutoAlpha(-actions.shape[0], 0.0, rate)
        policy = sac.SACPolicy(actor=actor, action_space=actions)
        return theirs.SAC(policy=policy, critic2=critic(), alpha=alpha, **common)
    common["policy"] = ddpg.ContinuousDeterministicPolicy(
        actor=continuous.ContinuousActorDeterministic(**shapes),
        exploration_noise=GaussianNoise(sigma=agent.deviation),
        action_space=actions,
    )
    if not isinstance(agent, ours.TD3):
        return theirs.DDPG(**common)
    common |= {
        "critic2": critic(),
        "policy_noise": agent.target_noise,
        "noise_clip": agent.target_noise_clip,
        "update_actor_freq": agent.policy_delay,
    }
    if isinstance(agent, ours.TD3BC):
        return theirs.TD3BC(alpha=agent.alpha, **common)
    return theirs.TD3(**common)
