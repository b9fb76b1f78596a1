"""Filming a test episode."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from gymnasium.error import DependencyNotInstalled

from rlexp.core.errors import RlexpError
from rlexp.core.settings import Part
from rlexp.core.streams import Purpose
from rlexp.environments.gym import GymEnvironment
from rlexp.experiment.building import build_tester
from rlexp.experiment.config import Config
from rlexp.experiment.files import replacing
from rlexp.networks.policy import Policy

_FRAMES_PER_SECOND = 30
_INSTALL = "pip install av pygame-ce"


def film(config: Config, policy: Policy, sample: bool, path: Path) -> None:
    """Write the first evaluation episode as an mp4, with a frame for each step."""
    try:
        import av
    except ImportError:
        raise RlexpError(f"A video needs the `video` extra: {_INSTALL}") from None

    with ExitStack() as cleanup:
        tester = build_tester(_with_pictures(config), policy.spaces, 1, cleanup)
        environment = tester.environment
        assert isinstance(environment, GymEnvironment)
        video = cleanup.enter_context(av.open(cleanup.enter_context(replacing(path)), "w", "mp4"))
        stream = video.add_stream("libx264", _FRAMES_PER_SECOND)

        def shoot() -> None:
            try:
                picture = environment.render()
            except DependencyNotInstalled as error:
                raise RlexpError(f"Cannot draw the environment: {error}") from None
            if not stream.codec_context.is_open:
                # H.264 takes only even sides. The encoder scales each frame to fit.
                stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))))

        tester.play(policy, 1, Purpose.EVALUATION, sample, before_step=shoot)
        video.mux(stream.encode(None))


def _with_pictures(config: Config) -> Config:
    """One copy that can be drawn. A built-in task is played by its twin in Gymnasium."""
    part = config.environment_for_tests(1)
    if twin := getattr(part.target, "gymnasium_id", None):
        part = Part.of(GymEnvironment, id=twin, **dict(part.settings))
    if not isinstance(part.settings, GymEnvironment.Settings):
        raise RlexpError(f"{part.name} cannot be filmed: only Gymnasium environments are drawn.")
    changes = {"num_envs": 1, "kwargs": {"render_mode": "rgb_array"}}
    return config.model_copy(update={"environment": part, "test_environment": changes})
