"""How two configs differ, and which differences a resumed run can take."""

import logging
from typing import Any

from rlexp.core.errors import RlexpError
from rlexp.core.schedules import ValueSchedule
from rlexp.experiment.config import Config, fields

log = logging.getLogger(__name__)


def differences(old: Any, new: Any, path: str = "") -> list[str]:
    """The dotted keys whose values differ."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return [] if old == new else [path]
    return [
        key
        for name in old | new
        for key in differences(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
    ]


def check_adjustable(old: Config, new: Config) -> list[str]:
    """The keys that change, if a run in progress can change them all."""
    changed = differences(old.to_dict(), new.to_dict())
    adjustable = tuple(f"{key}." for key, field in fields(new.to_dict()) if is_adjustable(field))
    if fixed := [key for key in changed if not f"{key}.".startswith(adjustable)]:
        raise RlexpError(
            f"A resumed run cannot change {', '.join(fixed)}. Start a new run, with init_from=RUN "
            "to keep the weights that fit."
        )
    if "schedule.train" in changed and _anneals_to_nothing(new):
        log.warning(
            "agent.lr falls to 0 over the run's first budget and stays there. To learn beyond "
            "that, give a rate too, such as agent.lr=1e-4."
        )
    return changed


def _anneals_to_nothing(config: Config) -> bool:
    lr = dict(config.agent.settings)["lr"]
    return lr(0) > 0 and lr(1) == 0


def is_adjustable(field: Any) -> bool:
    marked = (field.json_schema_extra or {}).get("adjustable", False)
    return marked or ValueSchedule.__name__ in str(field.annotation)
