"""What the store already holds of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..registry.spec import Spec
from ..store.records import Evaluation, Failure, Outcome, Status, Trained
from ..store.store import R, Store
from .freshness import changed_reads, is_unvouched
from .runs import Run, Trial


@dataclass(frozen=True)
class RunState:
    run: Run
    training: Trained | None = None
    """Without its weights."""
    results: dict[tuple[Trial, str], Evaluation] = field(default_factory=dict)
    """By trial and metric label."""
    failure: Failure | None = None
    changed_reads: Sequence[str] = ()
    """The files whose change has made stored work due again."""

    def missing(self) -> Iterator[Trial]:
        """The trials that are still due, each with only the metrics that it lacks."""
        for trial in self.run.trials:
            if due := {label: spec for label, spec in trial.metrics.items() if (trial, label) not in self.results}:
                yield replace(trial, metrics=due)

    @property
    def status(self) -> Status:
        return self.outcome.status

    @property
    def outcome(self) -> Outcome:
        if self.run.excuse or not any(self.missing()):
            return self.run.excuse or Outcome(Status.DONE)
        if self.failure:
            return Outcome(self.failure.status, self.failure.reason)
        return Outcome(Status.PENDING, "not finished yet; the same command goes on with it")


def state_of(run: Run, store: Store) -> RunState:
    if run.excuse:
        return RunState(run)
    changed: dict[str, None] = {}

    def current(kind: type[R], key: str, specs: Sequence[Spec]) -> R | None:
        record = store.read(kind, key)
        changed.update(dict.fromkeys(names := changed_reads(record, specs) if record else []))
        return None if names or not record else replace(record, tensors={})

    trained, results = current(Trained, run.training.key, run.training.specs) if run.training else None, {}
    if not run.training or (trained and not is_unvouched(trained, run.training.specs)):
        for trial, label, metric in ((each, *pair) for each in run.trials for pair in each.metrics.items()):
            found = current(Evaluation, run.evaluation_key(trial, metric), specs := run.specs(trial, [metric]))
            # A training that was redone on other hardware has other weights, which the old scores do not describe.
            if found and found.weights == (trained.checksum if trained else "") and not is_unvouched(found, specs):
                results[trial, label] = found
    return RunState(run, trained, results, store.read(Failure, run.key), list(changed))
