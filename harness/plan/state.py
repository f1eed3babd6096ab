"""What the store already holds of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..registry.spec import Spec
from ..store.store import Record, Store
from .freshness import changed_reads, is_unvouched
from .runs import Run, Trial


@dataclass(frozen=True)
class RunState:
    run: Run
    training: dict[str, Any] | None
    """The finished training's curve and notes."""
    results: dict[tuple[Trial, str], dict[str, Any]]
    """By trial and metric label."""
    failure: dict[str, str] | None
    changed_reads: Sequence[str] = ()
    """The files whose change has made stored work due again."""

    def missing(self) -> Iterator[Trial]:
        """The trials that are still due, each with only the metrics that it lacks."""
        for trial in self.run.trials:
            if due := {label: spec for label, spec in trial.metrics.items() if (trial, label) not in self.results}:
                yield replace(trial, metrics=due)

    @property
    def status(self) -> str:
        return self.outcome[0]

    @property
    def outcome(self) -> tuple[str, str]:
        if self.run.excuse:
            return self.run.excuse
        if not any(self.missing()):
            return "done", ""
        if self.failure:
            return self.failure["status"], self.failure["reason"]
        return "pending", "not finished yet; the same command goes on with it"


def state_of(run: Run, store: Store) -> RunState:
    if run.excuse:
        return RunState(run, None, {}, None)
    changed: dict[str, None] = {}

    def current(kind: str, key: str, specs: Sequence[Spec]) -> Record | None:
        record = store.read(kind, key)
        names = changed_reads(record.content, specs) if record else []
        changed.update(dict.fromkeys(names))
        return None if names else record

    trained = current("trainings", run.training.key, run.training.specs) if run.training else None
    vouched = not (run.training and trained and is_unvouched(trained.content, run.training.specs))

    def stored(trial: Trial, metric: Spec) -> Any:
        specs = run.specs(trial, [metric])
        record = current("evaluations", run.evaluation_key(trial, metric), specs)
        if record is None or is_unvouched(record.content, specs):
            return None
        # A training that was redone on other hardware has other weights, which the old scores do not describe.
        return record.content if record.content["weights"] == (trained.checksum if trained else "") else None

    results = {}
    if (trained and vouched) or not run.training:
        found = {(trial, label): stored(trial, spec) for trial in run.trials for label, spec in trial.metrics.items()}
        results = {key: result for key, result in found.items() if result}
    return RunState(run, trained.content if trained else None, results, store.content("failures", run.key), [*changed])
