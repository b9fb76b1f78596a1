"""Train one row with Stable-Baselines3 and its contrib, or SBX, which shares their interface."""

import importlib
from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from benchmarks import algorithms as ours
from benchmarks.rows import Row
from benchmarks.runners import environments, peer
from benchmarks.runners.peer import Referee, Score, Trained

IN_CONTRIB = ("RecurrentPPO", "TRPO", "QRDQN")
POLICIES = {"RecurrentPPO": "MlpLstmPolicy", "HER": "MultiInputPolicy"}


class AskReferee(BaseCallback):
    def __init__(self, referee: Referee, score: Score) -> None:
        super().__init__()
        self.referee, self.score, self.ended = referee, score, False

    def _on_rollout_start(self) -> None:
        self.ended = self.referee.ends(self.model.num_timesteps, self.score)

    def _on_step(self) -> bool:
        return not self.ended


def train(library: str, row: Row, seed: int, referee: Referee) -> Trained:
    model = build(library, row, seed)
    score = partial(environments.greedy_return, row, seed, partial(act, model))
    if library == "sbx":
        excuse_compiling(referee)
    referee.start()
    model.learn(row.steps, AskReferee(referee, score) if row.goal else None)
    return Trained(model.num_timesteps, updates(library, model), score)


def build(library: str, row: Row, seed: int) -> BaseAlgorithm:
    # Imported by name, so that SB3's command does not pay for importing JAX.
    own = "sb3_contrib" if row.algorithm in IN_CONTRIB else "stable_baselines3"
    module = importlib.import_module("sbx" if library == "sbx" else own)
    algorithm = getattr(module, "DQN" if row.algorithm == "HER" else row.algorithm)
    policy = "CnnPolicy" if row.images else POLICIES.get(row.algorithm, "MlpPolicy")
    env = environment(row, seed)
    return algorithm(policy, env, seed=seed, device="cpu", **settings(library, row, env))


def environment(row: Row, seed: int) -> VecEnv:
    agent = row.agent
    env = make_vec_env(partial(environments.make, row), row.num_envs, seed)
    if not (agent.normalize_observations or agent.normalize_rewards):
        return env
    return VecNormalize(
        env,
        norm_obs=agent.normalize_observations,
        norm_reward=agent.normalize_rewards,
        gamma=agent.gamma,
    )


def settings(library: str, row: Row, env: VecEnv) -> dict[str, Any]:
    agent = row.agent
    common = {
        "learning_rate": schedule(agent.lr),
        "gamma": agent.gamma,
        "batch_size": agent.batch_size,
        "policy_kwargs": network(library, row),
    }
    if isinstance(agent, ours.OnPolicy):
        if isinstance(agent, ours.A2C):
            del common["batch_size"]  # always the whole rollout
        return common | on_policy(agent)
    common |= {
        "buffer_size": agent.capacity,
        "learning_starts": row.heatup,
        "train_freq": agent.train_every // row.num_envs,  # they count steps per copy
        "gradient_steps": agent.gradient_steps,
        "n_steps": agent.n_step,
    }
    if isinstance(agent, ours.DQN):
        return common | q_learning(library, agent)
    return common | q_critics(library, agent, env.action_space.shape)


def network(library: str, row: Row) -> dict[str, Any]:
    agent = row.agent
    if library == "sbx":
        activation = getattr(importlib.import_module("flax.linen"), agent.activation)
    else:
        activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[agent.activation]
    layers = {"net_arch": list(agent.hidden), "activation_fn": activation}
    if library == "sbx" and row.images:
        # Its DQN counts the CNN's last layer as a hidden one.
        layers |= (
            {"net_arch": [512]} if row.algorithm == "DQN" else {"share_features_extractor": True}
        )
    if isinstance(agent, ours.RecurrentPPO):
        size = agent.recurrent_size
        layers |= {"lstm_hidden_size": size, "shared_lstm": True, "enable_critic_lstm": False}
    if isinstance(agent, ours.QRDQN):
        layers["n_quantiles"] = agent.atoms
    return layers


def on_policy(agent: ours.OnPolicy) -> dict[str, Any]:
    common = {"n_steps": agent.rollout_steps, "gae_lambda": agent.gae_lambda}
    if isinstance(agent, ours.TRPO):
        return common | {
            "n_critic_updates": agent.epochs,
            "target_kl": agent.max_kl,
            "cg_max_steps": agent.cg_steps,
            "cg_damping": agent.cg_damping,
            "line_search_max_iter": agent.backtracks,
        }
    common |= {name: getattr(agent, name) for name in ("ent_coef", "vf_coef", "max_grad_norm")}
    if isinstance(agent, ours.PPO):
        return common | {"n_epochs": agent.epochs, "clip_range": schedule(agent.clip_range)}
    return common | {"use_rms_prop": False}


def q_learning(library: str, agent: ours.DQN) -> dict[str, Any]:
    return {
        "target_update_interval": agent.target_update_interval,
        "exploration_initial_eps": agent.epsilon.start,
        "exploration_final_eps": agent.epsilon.end,
        "exploration_fraction": agent.epsilon.over,
        "replay_buffer_class": HerReplayBuffer if isinstance(agent, ours.HER) else None,
    } | ({} if library == "sbx" else {"max_grad_norm": agent.max_grad_norm})  # SBX cannot clip


def q_critics(library: str, agent: ours.QCritics, shape: tuple[int, ...]) -> dict[str, Any]:
    values: dict[str, Any] = {"tau": agent.tau}
    if library == "sbx":
        values["qf_learning_rate"] = agent.lr
    if isinstance(agent, ours.DDPG):
        values["action_noise"] = NormalActionNoise(np.zeros(shape), np.full(shape, agent.deviation))
    if isinstance(agent, ours.TD3):
        values["policy_delay"] = agent.policy_delay
        values["target_policy_noise"] = agent.target_noise
        values["target_noise_clip"] = agent.target_noise_clip
    return values


def schedule(value: float | ours.Linear) -> float | LinearSchedule:
    if isinstance(value, ours.Linear):
        return LinearSchedule(value.start, value.end, value.over)
    return value


def act(model: BaseAlgorithm, observations: Any, state: Any) -> tuple[np.ndarray, Any]:
    if normalizer := model.get_vec_normalize_env():
        observations = normalizer.normalize_obs(observations)
    return model.predict(observations, state, deterministic=True)


def updates(library: str, model: BaseAlgorithm) -> int:
    policy = model.policy
    if library == "sbx":
        return int((policy.vf_state if hasattr(policy, "vf_state") else policy.qf_state).step)
    return peer.steps_taken([(getattr(policy, "critic", None) or policy).optimizer])


def excuse_compiling(referee: Referee) -> None:
    """SBX traces and loads its programs in the middle of training. JAX reports when."""
    spans: list[tuple[float, float]] = []

    def excuse(event: str, start: float, end: float, **_: Any) -> None:
        if "/compile/" in event:
            # An inner trace is reported before the one that holds it.
            while spans and spans[-1][0] >= start:
                inner_start, inner_end = spans.pop()
                referee.excuse(inner_start - inner_end)
            spans.append((start, end))
            referee.excuse(end - start)

    importlib.import_module("jax.monitoring").register_event_time_span_listener(excuse)


if __name__ == "__main__":
    peer.main(train)
