"""The cost of each distinct model of a plan."""

from dataclasses import asdict
from typing import Any

import torch

from ..control import Control
from ..cost import REVISION, count, example_input, hardware, input_size, measure
from ..hashing import digest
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

    def stored_timings(self) -> dict[str, Any] | None:
        timings: dict[str, Any] | None = self.plan.store.content("costs", self.timings_key)
        return timings

    def measure_missing(self, device: torch.device, control: Control) -> None:
        store, timed = self.plan.store, self.stored_timings()
        timings: dict[str, Any] = {}
        for key, run in self.models.items():
            counted = store.content("costs", key)
            if timed and (counted or "error" in timed["models"][key]):
                continue
            control.stop_if_due()
            try:
                model = self.plan.blank_model(run).to(device).eval()
                example = example_input(self._channels(run), self.size, device)
                if not counted:
                    store.write("costs", key, asdict(count(model, example)))
                if not timed:
                    timings[key] = asdict(measure(model, example))
            except OSError:
                raise
            except Exception as error:
                timings[key] = {"error": run.model.explain(error)}
        if not timed:
            store.write("costs", self.timings_key, {"hardware": hardware(device), "models": timings})
