"""Writes `collected/` with Minari's own collector. That needs JAX, `pip install "minari[create]"`,
which is too large to install for one test.
"""

import os
from pathlib import Path

import gymnasium
from minari import DataCollector

os.environ["MINARI_DATASETS_PATH"] = str(Path(__file__).with_name("collected"))
with DataCollector(gymnasium.make("CartPole-v1")) as environment:
    environment.action_space.seed(0)
    for seed in range(5):
        environment.reset(seed=seed)
        while not any(environment.step(environment.action_space.sample())[2:4]):
            pass
    environment.create_dataset("random-v0", algorithm_name="random")
