"""Where a run stands in its schedule."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from rlexp.core.phases import RunPhase
from rlexp.core.state import Stateful
from rlexp.graph.durations import Counters, Duration, Period
from rlexp.graph.schedule import AUTO, Schedule, resolve

_SECONDS_BETWEEN_CHECKPOINTS = 30
_MOST_TIME_SAVING = 0.02


class Clock(Stateful):
    """Periods count training alone. Value schedules run over the `horizon`, which is the run's
    first budget, so that extending a run does not change what it has been annealed to.
    """

    saved = ("log_owed",)

    def __init__(
        self,
        schedule: Schedule,
        usual_heatup: int = 0,
        horizon: Duration | None = None,
        unit: str = "steps",
    ) -> None:
        """`unit` is the counter that the run's signals and checkpoints are numbered by."""
        self.unit = unit
        self.schedule = schedule
        self.horizon = horizon or schedule.train
        self.heatup, self.train, self.test = Counters(), Counters(), Counters()
        self.counters = dict(zip(RunPhase, (self.heatup, self.train, self.test), strict=True))
        self._heatup_length = resolve(schedule.heatup, Duration(usual_heatup)) or Duration(0)

        hundredth = schedule.train.divided(100)
        if hundredth.unit == "steps":
            hundredth = Duration(max(hundredth.amount, 1000))
        self.logs = Period(resolve(schedule.log_every, hundredth))
        self.tests = Period(resolve(schedule.test_every, schedule.train.divided(10)))
        regularly = Duration(_SECONDS_BETWEEN_CHECKPOINTS, "seconds")
        self.checkpoints = Period(resolve(schedule.checkpoint_every, regularly))
        self.log_owed = False
        self._no_checkpoint_before = 0.0

    @property
    def steps(self) -> int:
        return self.heatup.steps + self.train.steps

    @property
    def now(self) -> int:
        return getattr(self.heatup, self.unit) + getattr(self.train, self.unit)

    @property
    def seconds(self) -> float:
        return self.heatup.seconds + self.train.seconds

    @property
    def progress(self) -> float:
        return self.horizon.share(self.train)

    @property
    def heating_up(self) -> bool:
        return not self._heatup_length.passed(self.heatup)

    @property
    def budget_spent(self) -> bool:
        return self.schedule.train.passed(self.train) and not self.heating_up

    @property
    def updates_spent(self) -> bool:
        return self.schedule.train.unit == "updates" and self.budget_spent

    def start(self) -> None:
        self._charged_until = perf_counter()
        self._reported = self.now, self.seconds

    def charge(self, phase: RunPhase) -> None:
        """Count the time since the last charge towards this phase."""
        now = perf_counter()
        self.counters[phase].seconds += now - self._charged_until
        self._charged_until = now

    def test_due(self, closing: bool) -> bool:
        """At the close, a policy that has trained since its last test is tested once more."""
        if closing and self.tests.every:
            return getattr(self.train, self.unit) > getattr(self.tests.last, self.unit)
        return self.tests.due(self.train)

    def tested(self) -> None:
        self.tests.done(self.train)
        self.log_owed = True

    def log_due(self) -> bool:
        return self.log_owed or self.logs.due(self.train)

    def report(self) -> dict[str, float]:
        """The clock's own signals, which close a logging period."""
        self.logs.done(self.train)
        self.log_owed = False
        (then, seconds), self._reported = self._reported, (self.now, self.seconds)
        speed = (self.now - then) / (self.seconds - seconds) if self.seconds > seconds else None
        return {
            "count/episodes": self.heatup.episodes + self.train.episodes,
            "count/updates": self.train.updates,
            "time/seconds": self.seconds,
        } | ({f"time/{self.unit}_per_second": speed} if speed else {})

    def checkpoint_due(self) -> bool:
        return self.checkpoints.due(self.train) and self.train.seconds >= self._no_checkpoint_before

    @contextmanager
    def checkpointing(self) -> Iterator[None]:
        self.checkpoints.done(self.train)
        began = perf_counter()
        yield
        if self.schedule.checkpoint_every == AUTO:
            pause = (perf_counter() - began) / _MOST_TIME_SAVING
            self._no_checkpoint_before = self.train.seconds + pause
