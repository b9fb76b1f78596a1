"""Minari data sets, through Minari itself. Nothing is ever downloaded."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rlexp.core.errors import RlexpError
from rlexp.core.extras import import_extra
from rlexp.core.space_tree import assemble, leaf_spaces
from rlexp.core.spaces import Spaces
from rlexp.core.steps import MASK, Transition
from rlexp.core.trees import Array, concatenate, take
from rlexp.logs.columns import Columns
from rlexp.logs.episodes import Logs, refuse_text

PROBABILITY = "probability"  # its key in `infos`


def import_minari() -> Any:
    return import_extra("minari", "Minari data sets need Minari")


def read_minari(name: str, columns: Columns) -> Logs:
    """`name` is a data set's folder or a local id. Of `columns`, those that may be keys of its
    `infos` apply.
    """
    minari, folder = import_minari(), _locate(name)
    try:
        metadata = minari.dataset.minari_storage.MinariStorage.read_raw_metadata(folder)
        # Without them, Minari would import and call whatever the file names as its environment.
        if not {"observation_space", "action_space"} <= metadata.keys():
            raise ValueError("its metadata.json does not hold its spaces")
        data = minari.MinariDataset(folder)
        spaces = Spaces(data.observation_space, data.action_space)
        refuse_text(spaces)
        episodes = [each for each in data.iterate_episodes() if len(each)]
        if not episodes:
            raise ValueError("it has no steps")
        infos = set.intersection(*(set(each.infos or ()) for each in episodes))
        infos, key = infos - set(columns.ignore), columns.probability or PROBABILITY
        if columns.probability and key not in infos:
            raise ValueError(f"its infos have no {key}, for memory.columns.probability")
        spaces = replace(spaces, masked=MASK in infos)
        raw = concatenate([_steps(each, spaces) for each in episodes])
        chances = [np.ravel(each.infos[key])[-len(each) :] for each in episodes if key in infos]
    except (OSError, ValueError, LookupError, AssertionError, ImportError) as error:
        raise RlexpError(f"Cannot read {name} as a Minari data set: {error}") from None

    lengths = np.array([len(each) for each in episodes])

    def place(row: int) -> str:
        index = np.searchsorted(lengths.cumsum(), row, "right")
        return f"episode {episodes[index].id}, step {row - lengths[:index].sum()}"

    logged = np.concatenate(chances, dtype=float) if chances else None
    return Logs.checked(name, spaces, raw, lengths, logged, place)


def write_minari(logs: Logs, folder: Path, description: str) -> None:
    """The folder appears whole or not at all. A full one is never replaced."""
    minari, spaces = import_minari(), logs.spaces
    name = re.sub(r"[^\w-]", "_", folder.name)
    try:
        with TemporaryDirectory(prefix=f".{name}.", dir=folder.parent) as scratch:
            (partial := Path(scratch, name)).mkdir()
            storage = minari.dataset.minari_storage.MinariStorage.new(
                partial / "data", spaces.observation_space, spaces.action_space, jpeg_encoding=False
            )
            storage.update_metadata(
                {
                    "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                    "minari_version": minari.__version__,
                    "description": description,
                }
            )
            buffer = minari.data_collector.EpisodeBuffer
            storage.update_episodes(buffer(**fields) for fields in _episodes(logs))
            partial.rename(folder)
    except (OSError, ImportError) as error:
        raise RlexpError(f"Cannot write {folder}: {error}") from None


def _locate(name: str) -> Path:
    """The folder with metadata.json."""
    path = Path(name)
    if not path.exists():
        path = import_minari().storage.get_dataset_path(name)
    if not path.exists():
        raise RlexpError(
            f"memory.path={name} is no file, folder or local Minari id. rlexp downloads nothing: "
            "`minari download ID` does."
        )
    return path / "data" if (path / "data").is_dir() else path


def _steps(episode: Any, spaces: Spaces) -> Transition:
    count = len(episode)
    seen = {
        key: np.reshape(reduce(getitem, leaf.path, episode.observations), (count + 1, *leaf.shape))
        for key, leaf in spaces.leaves.items()
    }
    if spaces.masked:
        seen[MASK] = np.reshape(episode.infos[MASK], (count + 1, spaces.actions.outputs))
    parts = [
        np.reshape(reduce(getitem, path, episode.actions), (count, -1))
        for path, _ in leaf_spaces(spaces.action_space, "action")
    ]
    return Transition(
        observation={key: values[:-1] for key, values in seen.items()},
        action=np.hstack(parts).reshape(count, spaces.actions.parts),
        reward=np.reshape(episode.rewards, count),
        terminated=np.reshape(episode.terminations, count).astype(bool),
        truncated=np.reshape(episode.truncations, count).astype(bool),
        next_observation={key: values[1:] for key, values in seen.items()},
    )


def _episodes(logs: Logs) -> Iterator[dict[str, Any]]:
    spaces, actions = logs.spaces, logs.spaces.actions
    assert logs.probability is not None
    for start, length in zip(logs.starts, logs.lengths, strict=True):
        rows = np.arange(start, start + length)
        steps = take(logs.steps, rows)
        seen = concatenate([take(steps.observation, np.arange(1)), steps.next_observation])
        observations = (leaf.raw(seen[key]) for key, leaf in spaces.leaves.items())
        decoded: Array = actions.decode(steps.action)
        parts = (
            decoded[:, span].astype(leaf.dtype).reshape(-1, *leaf.shape or ())
            for leaf, span in zip(actions.leaves, actions.spans, strict=True)
        )
        # Minari's infos begin with that of the reset, which no action led to.
        infos = {PROBABILITY: np.append(np.nan, logs.probability[rows])}
        yield {
            "observations": assemble(spaces.observation_space, observations),
            "actions": assemble(spaces.action_space, parts),
            "rewards": steps.reward.astype(float),
            "terminations": steps.terminated,
            "truncations": steps.truncated,
            "infos": infos | ({MASK: seen[MASK].astype(np.int8)} if spaces.masked else {}),
        }
