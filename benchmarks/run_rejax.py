"""Train and test one row with rejax, whose whole loop, environment included, is one JAX program."""

import time
from typing import Any

import jax
import jax.numpy as jnp
import optax
import rejax
from rejax.evaluate import evaluate

from benchmarks import peer
from benchmarks.rows import PPO, SAC, TEST_EPISODES, Linear, Row


def run(_library: str, row: Row, seed: int) -> peer.Report:
    algorithm = getattr(rejax, row.algorithm).create(**settings(row))
    # By default rejax tests inside its loop, which would count as training time.
    algorithm = algorithm.replace(eval_callback=lambda *_: ())
    # Keys are arguments, not constants, so that all seeds share one cached program.
    train_key, test_key = jax.random.split(jax.random.PRNGKey(seed))

    start = time.perf_counter()
    train = jax.jit(lambda key: algorithm.train(key)[0]).lower(train_key).compile()
    compiled = time.perf_counter()
    state = jax.block_until_ready(train(train_key))
    trained = time.perf_counter()

    test = jax.jit(lambda state, key: greedy_return(algorithm, state, key))
    return {
        "compile_seconds": compiled - start,
        "train_seconds": trained - compiled,
        "env_steps": int(state.global_step),
        "updates": int(state.actor_ts.step),
        "return": float(test(state, test_key)),
    }


def settings(row: Row) -> dict[str, Any]:
    agent = row.agent
    common = {
        "env": row.env_id,
        "num_envs": row.num_envs,
        "total_timesteps": row.steps,
        "eval_freq": row.steps,  # it rounds the budget up to a multiple of this
        "gamma": agent.gamma,
        "max_grad_norm": agent.max_grad_norm or jnp.inf,  # it clips each element, not the norm
        "normalize_observations": agent.normalize_observations,
        "normalize_rewards": agent.normalize_rewards,
        "reward_normalization_discount": agent.gamma,
    }
    if isinstance(agent, PPO):
        clip = agent.clip_range
        updates = row.steps // agent.batch_size * agent.epochs
        return common | {
            "agent_kwargs": {"activation": agent.activation, "hidden_layer_sizes": agent.hidden},
            "learning_rate": schedule(agent.lr, updates),
            "num_steps": agent.rollout_steps,
            "num_minibatches": row.minibatches,
            "num_epochs": agent.epochs,
            "gae_lambda": agent.gae_lambda,
            "clip_eps": clip.start if isinstance(clip, Linear) else clip,  # it takes no schedule
            "ent_coef": agent.ent_coef,
            "vf_coef": agent.vf_coef,
        }
    if isinstance(agent, SAC) and agent.train_every == row.num_envs:
        return common | {
            "agent_kwargs": {"activation": agent.activation},
            "hidden_layer_sizes": agent.hidden,  # inside agent_kwargs, SAC silently ignores it
            "learning_rate": agent.lr,
            "batch_size": agent.batch_size,
            "buffer_size": agent.capacity,
            "fill_buffer": row.heatup,
            "num_epochs": agent.gradient_steps,
            "polyak": 1 - agent.tau,
        }
    raise ValueError(f"rejax cannot do the same work as {agent}")


def schedule(value: float | Linear, updates: int) -> float | optax.Schedule:
    if isinstance(value, Linear):
        return optax.linear_schedule(value.start, value.end, round(value.over * updates))
    return value


def greedy_return(algorithm: rejax.Algorithm, state: Any, key: jax.Array) -> jax.Array:
    """The mean return of one batch of episodes. rejax's own `make_act` samples its actions."""
    actor = algorithm.actor

    def act(observation: jax.Array, _key: jax.Array) -> jax.Array:
        if algorithm.normalize_observations:
            observation = algorithm.normalize_obs(state.obs_rms_state, observation)
        distribution = actor.apply(state.actor_ts.params, observation[None], method="_action_dist")
        action = distribution.mode()[0]
        if isinstance(algorithm, rejax.SAC):
            return actor.action_loc + actor.action_scale * jnp.tanh(action)
        return action

    env, params = algorithm.env, algorithm.env_params
    _, returns = evaluate(act, key, env, params, TEST_EPISODES)
    return returns.mean()


if __name__ == "__main__":
    peer.main(run)
