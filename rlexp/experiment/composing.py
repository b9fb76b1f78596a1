"""From a command line to checked configs, through Hydra."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import create_config_search_path
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlexp.core.errors import RlexpError
from rlexp.core.settings import TARGET
from rlexp.experiment import catalogue
from rlexp.experiment.config import Config, check, fields, with_defaults

log = logging.getLogger(__name__)
_CHOICES = ("preset", *catalogue.GROUPS)
# A preset's values in these groups are tuned for its own agent.
_TUNED_TOGETHER = ("agent", "memory", "exploration")


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    overrides: tuple[str, ...]


def compose(overrides: Sequence[str]) -> Job:
    with _plain_errors():
        whole = _compose(overrides)
        return _job(whole, Path(whole.hydra.run.dir), overrides)


def compose_sweep(overrides: Sequence[str]) -> list[Job]:
    """One job for each combination of the values, all checked."""
    with _plain_errors():
        jobs: list[Job] = []
        root = None
        for number, chosen in enumerate(BasicSweeper.split_arguments(_parse(overrides), None)[0]):
            whole = _compose(chosen)
            whole.hydra.job.num = whole.hydra.job.id = number
            root = root or Path(whole.hydra.sweep.dir)
            jobs.append(_job(whole, root / str(whole.hydra.sweep.subdir), chosen))
    if len({job.folder for job in jobs}) < len(jobs):
        raise RlexpError("Two jobs of the sweep would share a folder. Check hydra.sweep.subdir.")
    return jobs


def unchecked(overrides: Sequence[str]) -> dict[str, Any]:
    """The values of a config that may be incomplete."""
    with _plain_errors():
        return _plain(_compose(overrides), resolve=False)


def amend(values: dict[str, Any], overrides: Sequence[str]) -> Config:
    """A stored config with overrides of single values."""
    catalogue.allow_local_imports()
    with _plain_errors():
        whole = OmegaConf.create(values)
        for override in _parse(overrides):
            if _is_choice(override):
                raise RlexpError(f"{override.input_line}: a run keeps the parts it started with.")
            _apply(override, whole)
        return check(_plain(whole, resolve=bool(overrides)))


def _compose(lines: Sequence[str]) -> DictConfig:
    catalogue.allow_local_imports()
    overrides = _parse(lines)
    choices = {each.key_or_group: each.value() for each in overrides if _is_choice(each)}
    for_hydra = [str(each.input_line) for each in overrides if each.is_hydra_override()]
    whole = _load(choices, for_hydra)
    if "preset" in choices and len(choices) > 1:
        _leave_out_misfits(whole, choices)
    own = [each for each in overrides if not each.is_hydra_override()]
    for override in own:
        if not _is_choice(override):
            _apply(override, whole)

    picked = whole.hydra.runtime.choices
    usual_name = choices.get("preset") or f"{picked.get('environment')}_{picked.get('agent')}"
    naming = whole.hydra.job.config.override_dirname
    whole.hydra.job.override_dirname = get_overrides_dirname(
        own, naming.exclude_keys, naming.item_sep, naming.kv_sep
    )
    whole.merge_with(with_defaults({"name": usual_name} | _plain(whole, resolve=False)))
    HydraConfig.instance().cfg = cast(Any, whole)  # for ${hydra:...}
    return whole


def _job(whole: DictConfig, folder: Path, overrides: Sequence[str]) -> Job:
    return Job(check(_plain(whole, resolve=True)), folder, tuple(overrides))


def _parse(lines: Sequence[str]) -> list[Override]:
    return OverridesParser.create().parse_overrides(list(lines))


def _is_choice(override: Override) -> bool:
    if override.is_sweep_override():
        raise RlexpError(
            f"{override.input_line} lists several values. Add -m to sweep over them, or write "
            "a list as [a,b]."
        )
    return override.key_or_group in _CHOICES and isinstance(override.value(), str)


def _apply(override: Override, whole: DictConfig) -> None:
    """Keys may be new here, with or without a plus: the check afterwards knows which exist."""
    key = override.key_or_group
    if override.is_delete():
        section, _, name = key.rpartition(".")
        holder = OmegaConf.select(whole, section) if section else whole
        if not isinstance(holder, DictConfig) or name not in holder:
            raise RlexpError(f"{override.input_line}: no config file sets {key}.")
        del holder[name]
    else:
        value = override.value()
        both_dicts = isinstance(value, dict) and OmegaConf.is_dict(_peek(whole, key))
        OmegaConf.update(whole, key, value, merge=both_dicts)


def _peek(whole: DictConfig, key: str) -> Any:
    return OmegaConf.select(whole, key, throw_on_resolution_failure=False)


def _load(choices: dict[str, Any], for_hydra: Sequence[str] = ()) -> DictConfig:
    for group, name in choices.items():
        if name not in (known := catalogue.options(group)):
            nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
            raise RlexpError(f"There is no {group} {name}. The nearest is {nearest}: `rlexp list`.")
    search_path = create_config_search_path(None)
    folders = [root / "conf" for root in catalogue.roots()] + catalogue.roots()
    for folder in reversed(folders):
        if folder.is_dir():
            search_path.prepend("rlexp", f"file://{folder}")
    lines = [
        f"{'presets@_global_' if group == 'preset' else group}='{name}'"
        for group, name in choices.items()
    ]
    loader = ConfigLoaderImpl(search_path)
    whole = loader.load_configuration("config", [*lines, *for_hydra], RunMode.RUN)
    OmegaConf.set_struct(whole, False)
    return whole


def _leave_out_misfits(whole: DictConfig, choices: dict[str, Any]) -> None:
    """Hydra merges a preset's values even into parts that the command line has replaced."""
    preset = _plain(_load({"preset": choices["preset"]}), resolve=False)
    mixed = _plain(whole, resolve=False)
    if preset.get("agent", {}).get(TARGET) not in (None, mixed.get("agent", {}).get(TARGET)):
        bare = _load({group: name for group, name in choices.items() if group != "preset"})
        for group in _TUNED_TOGETHER:
            whole[group] = bare.get(group)
        log.warning(f"Leaving out the preset's {', '.join(_TUNED_TOGETHER)}: it has another agent.")
        mixed = _plain(whole, resolve=False)
    for key in sorted(dict(fields(preset)).keys() - dict(fields(mixed)).keys()):
        group, _, name = key.partition(".")
        if group in choices and name in whole[group]:
            del whole[group][name]
            log.warning(f"Leaving out the preset's {key}, which {choices[group]} does not have.")


def _plain(whole: DictConfig, resolve: bool) -> dict[str, Any]:
    def convert(key: Any) -> Any:
        node = whole._get_node(key)
        if OmegaConf.is_config(node):
            return OmegaConf.to_container(node, resolve=resolve, throw_on_missing=resolve)
        return whole[key] if resolve else node._value()  # type: ignore[union-attr]

    return {str(key): convert(key) for key in whole if key != "hydra"}


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Set Hydra up without disturbing a Hydra program around us, and shorten its errors."""
    setup_globals()
    OmegaConf.register_new_resolver(
        "unique", lambda: secrets.token_hex(3), use_cache=True, replace=True
    )
    outer = HydraConfig.instance().cfg
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        message = str(error) or str(error.__cause__)
        raise RlexpError(
            f"The config is not valid: {message.split('Config search path')[0].strip()}"
        ) from None
    finally:
        HydraConfig.instance().cfg = outer
