"""The cost of each distinct model of a plan."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch

from ..control import Control
from ..cost import REVISION, count, example_input, hardware, input_size, measure
from ..hashing import digest
from ..plan.freshness import fresh, reads_of
from ..plan.probing import Crashed
from ..plan.runs import Plan, Run


class Costs:
    """Counts are kept per model. Latencies are kept per suite and hardware, so that they were taken side by side."""

    def __init__(self, plan: Plan, timed_on: str) -> None:
        self.plan, self.size = plan, plan.suite.top.profile_size
        self._keys: dict[tuple[Any, Any], str] = {}
        self.models: dict[str, Run] = {}
        for run in plan.runs:
            if not run.excuse and (run.model, run.task) not in self._keys:
                key = digest([REVISION, run.model.fingerprint, dict(plan.task_of(run).model_arguments), self.size])
                self._keys[run.model, run.task] = key
                self.models.setdefault(key, run)
        self.timings_key = digest([sorted(self.models), timed_on])

    def _channels(self, run: Run) -> int:
        return int(self.plan.task_of(run).model_arguments["in_channels"])

    def key_of(self, run: Run) -> str | None:
        return self._keys.get((run.model, run.task))

    def input_size(self, run: Run) -> str:
        return input_size(self._channels(run), self.size)

    def stored_count(self, key: str) -> dict[str, Any] | None:
        record = fresh(self.plan.store, "costs", key, [self.models[key].model])
        return record.content if record else None

    def stored_timings(self) -> dict[str, Any] | None:
        """None unless every model that could be timed has its count too."""
        timings: dict[str, Any] | None = self.plan.store.content("costs", self.timings_key)
        whole = timings and all("error" in timings["models"][key] or self.stored_count(key) for key in self.models)
        return timings if whole else None

    def measure_missing(
        self, device: torch.device, control: Control, elsewhere: Callable[[str], dict[str, Any]] | None = None
    ) -> None:
        """`elsewhere` calls `measure_one` in another process, so that a crash takes only that one down."""
        if self.stored_timings():
            return
        timings: dict[str, Any] = {}
        for key in self.models:
            control.stop_if_due()
            try:
                timings[key] = elsewhere(key) if elsewhere else self.measure_one(key, device)
            except Crashed as error:
                control.stop_if_due()
                timings[key] = {"error": str(error)}
        self.plan.store.write("costs", self.timings_key, {"hardware": hardware(device), "models": timings})

    def measure_one(self, key: str, device: torch.device) -> dict[str, Any]:
        """Stores the model's count, and returns its timing."""
        run = self.models[key]
        try:
            model = self.plan.blank_model(run).to(device).eval()
            example = example_input(self._channels(run), self.size, device)
            if not self.stored_count(key):
                self.plan.store.write("costs", key, asdict(count(model, example)) | reads_of([run.model]))
            return asdict(measure(model, example))
        except OSError:
            raise
        except Exception as error:
            return {"error": run.model.explain(error)}
