"""The cost of each distinct model of a plan."""

from collections.abc import Callable

import torch

from ..models.cost import REVISION, count, input_size, measure, specimen
from ..models.devices import hardware
from ..plan.freshness import fresh, reads_of
from ..plan.probing import Crashed
from ..plan.runs import Plan, Run
from ..store.hashing import digest
from ..store.records import Counted, Timed, Timings
from .control import Control


class Costs:
    """Counts are kept per model. Latencies are kept per suite and hardware, so that they were taken side by side."""

    def __init__(self, plan: Plan, timed_on: str) -> None:
        self.plan, self.size = plan, plan.suite.top.profile_size
        distinct = {(run.model, run.task): run for run in plan.runs if not run.excuse}
        self.models = {self.key_of(run): run for run in distinct.values()}
        self.timings_key = digest([sorted(self.models), timed_on])

    def key_of(self, run: Run) -> str:
        return digest([REVISION, run.model.fingerprint, dict(self.plan.task_of(run).model_arguments), self.size])

    def input_size(self, run: Run) -> str:
        return input_size(self.plan.task_of(run).model_arguments, self.size)

    def stored_count(self, key: str) -> Counted | None:
        return fresh(self.plan.store, Counted, key, [self.models[key].model]) if key in self.models else None

    def stored_timings(self) -> Timings | None:
        """None unless every model that could be timed has its count too."""
        timings = self.plan.store.read(Timings, self.timings_key)
        whole = timings and all(timings.models[key].error or self.stored_count(key) for key in self.models)
        return timings if whole else None

    def measure_missing(
        self, device: torch.device, control: Control, elsewhere: Callable[[str], Timed] | None = None
    ) -> None:
        """`elsewhere` calls `measure_one` in another process, so that a crash takes only that one down."""
        if self.stored_timings():
            return
        timings = {}
        for key in self.models:
            control.stop_if_due()
            try:
                timings[key] = elsewhere(key) if elsewhere else self.measure_one(key, device)
            except Crashed as error:
                control.stop_if_due()
                timings[key] = Timed(error=str(error))
        self.plan.store.write(self.timings_key, Timings(hardware=hardware(device), models=timings))

    def measure_one(self, key: str, device: torch.device) -> Timed:
        """Stores the model's count, and returns its timing."""
        run = self.models[key]
        try:
            subject = specimen(run.label, run.model, self.plan.task_of(run).model_arguments, self.size, device)
            if not self.stored_count(key):
                totals = {name: value for name, value in vars(count(*subject)).items() if name != "parts"}
                self.plan.store.write(key, Counted(**totals, reads=reads_of([run.model])))
            timing = measure(*subject)
            return Timed(timing.latency, timing.memory)
        except OSError:
            raise
        except Exception as error:
            return Timed(error=run.model.explain(error))
