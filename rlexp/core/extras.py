"""Importing optional packages, and saying how to install those that are missing."""

from importlib import import_module
from typing import Any

from rlexp.core.errors import RlexpError

# For each extra, the modules that it brings and the packages that hold them.
_EXTRAS = {
    "atari": (("ale_py", "cv2"), "ale-py opencv-python-headless"),
    "box2d": (("Box2D", "pygame"), '"gymnasium[box2d]"'),
    "minari": (("minari", "h5py"), '"minari[hdf5]"'),
    "minatar": (("minatar",), "minatar"),
    "mujoco": (("mujoco", "imageio"), '"gymnasium[mujoco]"'),
    "sklearn": (("sklearn",), "scikit-learn"),
    "textworld": (("textworld",), "textworld"),
}


def import_extra(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise RlexpError(f"{purpose}: {error}. {install_advice(module)}") from None


def install_advice(module: str) -> str | None:
    for extra, (modules, packages) in _EXTRAS.items():
        if module.partition(".")[0] in modules:
            return f'Run `pip install {packages}`, or `pip install ".[{extra}]"` in rlexp\'s clone.'
    return None
