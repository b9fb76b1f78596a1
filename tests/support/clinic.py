"""A small made-up clinic: illness shows in a cheap test or, failing that, in a dear one."""

import numpy as np
import pandas as pd

PRICES = """\
feature,cost,group,discounted,requires
age,1
smoker,1
screen,5,blood,3
assay,40,blood,30
ratio,0,,,screen|assay
"""
BRIEF = [
    "schedule.heatup=128",
    "schedule.train=1000",
    "environment.num_envs=16",
    "agent.hidden=[16]",
]


def patients(count=120, seed=0):
    rng = np.random.default_rng(seed)
    screen, assay = rng.normal(size=(2, count)).round(2)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 90, count),
            "smoker": rng.choice(["never", "ex smoker", "None"], count),
            "screen": screen,
            "assay": assay,
            "ratio": (screen * assay).round(2),
            "outcome": np.where((screen > 0) & (assay > 0), "ill", "well"),
        }
    )
    frame.loc[3::10, "ratio"] = np.nan
    frame.loc[5::20, "smoker"] = None
    return frame


def write_clinic(folder, frame=None, prices=PRICES):
    """Gives the environment's settings."""
    (patients() if frame is None else frame).to_csv(folder / "data.csv", index=False)
    (folder / "prices.csv").write_text(prices)
    return {
        "path": str(folder / "data.csv"),
        "costs": str(folder / "prices.csv"),
        "label": "outcome",
    }


def as_overrides(settings):
    chosen = ["environment=table", "agent=acquisition", *BRIEF]
    return chosen + [f"environment.{key}={value}" for key, value in settings.items()]
