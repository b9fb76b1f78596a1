"""Train one row with rejax, whose whole loop, environment included, is one JAX program."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
import rejax
from rejax.evaluate import evaluate

from benchmarks.algorithms import DQN, PPO, SAC, Linear, value_at
from benchmarks.rows import Row
from benchmarks.runners import peer
from benchmarks.runners.peer import Referee, Trained


def train(_library: str, row: Row, seed: int, referee: Referee) -> Trained:
    algorithm = getattr(rejax, row.algorithm).create(**settings(row))
    # By default rejax tests inside its loop, which would count as training time.
    algorithm = algorithm.replace(eval_callback=lambda *_: ())
    # Keys are arguments, not constants, so that all seeds share one cached program.
    train_key, test_key = jax.random.split(jax.random.PRNGKey(seed))
    test = jax.jit(partial(greedy_return, algorithm), static_argnums=2)

    def score(episodes: int) -> float:
        return float(test(state, test_key, episodes))

    begin = jax.jit(lambda key: algorithm.train(key)[0]).lower(train_key).compile()
    referee.start()
    state = jax.block_until_ready(begin(train_key))
    if row.goal:
        with referee.clock.paused():
            carry_on = jax.jit(lambda state: algorithm.train(train_state=state)[0])
            carry_on = carry_on.lower(state).compile()
        while not referee.ends(steps := int(state.global_step), score) and steps < row.steps:
            state = jax.block_until_ready(carry_on(state))
    learner = state.q_ts if isinstance(row.agent, DQN) else state.critic_ts
    return Trained(int(state.global_step), int(learner.step), score)


def settings(row: Row) -> dict[str, Any]:
    agent = row.agent
    steps_a_call = row.goal.test_every if row.goal else row.steps
    layers = {"activation": agent.activation}
    common = {
        "env": row.env_id,
        "num_envs": row.num_envs,
        "total_timesteps": steps_a_call,
        "eval_freq": steps_a_call,  # it rounds the budget up to a multiple of this
        "learning_rate": schedule(agent.lr, row.updates),
        "gamma": agent.gamma,
        "max_grad_norm": agent.max_grad_norm or jnp.inf,  # it clips each element, not the norm
        "normalize_observations": agent.normalize_observations,
        "normalize_rewards": agent.normalize_rewards,
        "reward_normalization_discount": agent.gamma,
    }
    if isinstance(agent, PPO):
        return common | {
            "agent_kwargs": layers | {"hidden_layer_sizes": agent.hidden},
            "num_steps": agent.rollout_steps,
            "num_minibatches": row.minibatches,
            "num_epochs": agent.epochs,
            "gae_lambda": agent.gae_lambda,
            "clip_eps": value_at(agent.clip_range, 0),  # it takes no schedule
            "ent_coef": agent.ent_coef,
            "vf_coef": agent.vf_coef,
        }
    common |= {
        "batch_size": agent.batch_size,
        "buffer_size": agent.capacity,
        # It learns once it has more than this, which only SAC checks after the step.
        "fill_buffer": row.heatup - (0 if isinstance(agent, SAC) else 1),
        "num_epochs": agent.gradient_steps,
    }
    if isinstance(agent, DQN):
        return common | {
            "agent_kwargs": layers,
            "ddqn": agent.double,
            "target_update_freq": agent.target_update_interval,
            "polyak": 0.0,
            "eps_start": agent.epsilon.start,
            "eps_end": agent.epsilon.end,
            "exploration_fraction": agent.epsilon.over * row.steps / steps_a_call,
        }
    common["polyak"] = 1 - agent.tau
    if isinstance(agent, SAC):
        # Inside agent_kwargs, SAC silently ignores the widths.
        return common | {"agent_kwargs": layers, "hidden_layer_sizes": agent.hidden}
    return common | {
        "actor_kwargs": layers,
        "critic_kwargs": dict(layers),
        "exploration_noise": agent.deviation,
        "policy_delay": agent.policy_delay,
        "target_noise": agent.target_noise,
        "target_noise_clip": agent.target_noise_clip,
    }


def schedule(value: float | Linear, updates: int) -> float | optax.Schedule:
    if isinstance(value, Linear):
        return optax.linear_schedule(value.start, value.end, round(value.over * updates))
    return value


def greedy_return(
    algorithm: rejax.Algorithm, state: Any, key: jax.Array, episodes: int
) -> jax.Array:
    """The mean return of one batch of episodes. rejax's own `make_act` samples its actions."""

    def act(observation: jax.Array, _key: jax.Array) -> jax.Array:
        if algorithm.normalize_observations:
            observation = algorithm.normalize_obs(state.obs_rms_state, observation)
        if isinstance(algorithm, rejax.DQN):
            return algorithm.agent.apply(state.q_ts.params, observation[None]).argmax()
        actor, weights = algorithm.actor, state.actor_ts.params
        if isinstance(algorithm, rejax.TD3):
            return actor.apply(weights, observation[None])[0]
        action = actor.apply(weights, observation[None], method="_action_dist").mode()[0]
        if isinstance(algorithm, rejax.SAC):
            return actor.action_loc + actor.action_scale * jnp.tanh(action)
        return action

    _, returns = evaluate(act, key, algorithm.env, algorithm.env_params, episodes)
    return returns.mean()


if __name__ == "__main__":
    peer.main(train)
