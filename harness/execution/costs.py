"""The cost of each distinct model of a plan."""

from dataclasses import asdict
from typing import Any

import torch

from ..control import Control
from ..cost import REVISION, count, hardware, measure
from ..devices import full_float32
from ..hashing import digest
from ..plan.runs import Plan, Run
from ..registry.options import INITIALISATION


class Costs:
    """Counts are kept per model. Latencies are kept per suite and hardware, so that they were taken side by side."""

    def __init__(self, plan: Plan, timed_on: str) -> None:
        self.plan, self.size = plan, plan.suite.top.profile_size
        self._keys: dict[tuple[Any, Any], str] = {}
        self.models: dict[str, Run] = {}
        for run in plan.runs:
            if not run.excuse and (run.model, run.task) not in self._keys:
                key = digest([REVISION, run.model.fingerprint, self._arguments(run), self.size])
                self._keys[run.model, run.task] = key
                self.models.setdefault(key, run)
        self.timings_key = digest([sorted(self.models), timed_on])

    def _arguments(self, run: Run) -> dict[str, Any]:
        return dict(run.task.build(cache=self.plan.store.cache).model_arguments)

    def key_of(self, run: Run) -> str | None:
        return self._keys.get((run.model, run.task))

    def input_size(self, run: Run) -> str:
        return "x".join(map(str, (self._arguments(run)["in_channels"], *self.size)))

    def subject(self, run: Run, device: torch.device) -> tuple[torch.nn.Module, torch.Tensor]:
        arguments = self._arguments(run)
        example = torch.rand(1, arguments["in_channels"], *self.size, generator=torch.Generator().manual_seed(0))
        return run.model.without(INITIALISATION).build(**arguments).to(device).eval(), example.to(device)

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
                model, example = self.subject(run, device)
                if not counted:
                    store.write("costs", key, asdict(count(model, example)))
                if not timed:
                    with full_float32():
                        timings[key] = asdict(measure(model, example))
            except OSError:
                raise
            except Exception as error:
                timings[key] = {"error": run.model.explain(error)}
        if not timed:
            store.write("costs", self.timings_key, {"hardware": hardware(device), "models": timings})
