"""Train and test one row with Stable-Baselines3, or a library that shares its interface."""

import importlib
import time
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from benchmarks import peer
from benchmarks.rows import DQN, PPO, TEST_EPISODES, Linear, RecurrentPPO, Row

MODULES = {"sb3": "stable_baselines3", "sbx": "sbx"}
TEST_SEED = 1_000_000  # far from the seeds of the training copies


def run(library: str, row: Row, seed: int) -> peer.Report:
    # Imported by name, so that SB3's command does not pay for importing JAX.
    recurrent = isinstance(row.agent, RecurrentPPO)
    module, policy = (
        ("sb3_contrib", "MlpLstmPolicy") if recurrent else (MODULES[library], "MlpPolicy")
    )
    algorithm = getattr(importlib.import_module(module), row.algorithm)
    model = algorithm(
        policy, environment(row, seed), seed=seed, device="cpu", **settings(library, row)
    )
    start = time.perf_counter()
    model.learn(row.steps)
    train_seconds = time.perf_counter() - start
    return {
        "train_seconds": train_seconds,
        "env_steps": model.num_timesteps,
        # Their PPO counts epochs, and their other agents minibatches.
        "updates": model._n_updates * (row.minibatches if isinstance(row.agent, PPO) else 1),
        "return": greedy_return(model, row.env_id, seed),
    }


def environment(row: Row, seed: int) -> VecEnv:
    agent = row.agent
    env = make_vec_env(row.env_id, row.num_envs, seed)
    if not (agent.normalize_observations or agent.normalize_rewards):
        return env
    return VecNormalize(
        env,
        norm_obs=agent.normalize_observations,
        norm_reward=agent.normalize_rewards,
        gamma=agent.gamma,
    )


def settings(library: str, row: Row) -> dict[str, Any]:
    agent = row.agent
    common = {
        "learning_rate": schedule(agent.lr),
        "gamma": agent.gamma,
        "batch_size": agent.batch_size,
        "policy_kwargs": {
            "net_arch": list(agent.hidden),
            "activation_fn": activation(library, agent.activation),
        },
    }
    if isinstance(agent, RecurrentPPO):
        common["policy_kwargs"] |= {
            "lstm_hidden_size": agent.recurrent_size,
            "shared_lstm": True,
            "enable_critic_lstm": False,
        }
    if isinstance(agent, PPO):
        return common | {
            "n_steps": agent.rollout_steps,
            "n_epochs": agent.epochs,
            "gae_lambda": agent.gae_lambda,
            "clip_range": schedule(agent.clip_range),
            "ent_coef": agent.ent_coef,
            "vf_coef": agent.vf_coef,
            "max_grad_norm": agent.max_grad_norm,
        }
    common |= {
        "buffer_size": agent.capacity,
        "learning_starts": row.heatup,
        "train_freq": agent.train_every // row.num_envs,  # they count steps per copy
        "gradient_steps": agent.gradient_steps,
    }
    if isinstance(agent, DQN):
        if library == "sb3":  # SBX's DQN cannot clip gradients
            common["max_grad_norm"] = agent.max_grad_norm
        return common | {
            "target_update_interval": agent.target_update_interval,
            "exploration_initial_eps": agent.epsilon.start,
            "exploration_final_eps": agent.epsilon.end,
            "exploration_fraction": agent.epsilon.over,
        }
    return common | {"tau": agent.tau}


def schedule(value: float | Linear) -> float | LinearSchedule:
    if isinstance(value, Linear):
        return LinearSchedule(value.start, value.end, value.over)
    return value


def activation(library: str, name: str) -> Any:
    if library == "sbx":
        return getattr(importlib.import_module("flax.linen"), name)
    return getattr(importlib.import_module("torch.nn"), {"tanh": "Tanh", "relu": "ReLU"}[name])


def greedy_return(model: BaseAlgorithm, env_id: str, seed: int) -> float:
    """The mean return of one batch of episodes.

    SB3's `evaluate_policy` steps every copy until the last one ends, which would charge these
    sides seconds for one long episode.
    """
    normalizer = model.get_vec_normalize_env()
    playing = {i: gymnasium.make(env_id) for i in range(TEST_EPISODES)}
    first_seed = TEST_SEED + seed * TEST_EPISODES
    observations = np.stack([env.reset(seed=first_seed + i)[0] for i, env in playing.items()])
    total, state = 0.0, None
    while playing:
        # Ended episodes stay in the batch, because SBX would compile again for each new shape.
        inputs = normalizer.normalize_obs(observations) if normalizer else observations
        actions, state = model.predict(inputs, state, deterministic=True)
        for i, env in list(playing.items()):
            observations[i], reward, terminated, truncated, _ = env.step(actions[i])
            total += float(reward)
            if terminated or truncated:
                del playing[i]
    return total / TEST_EPISODES


if __name__ == "__main__":
    peer.main(run)
