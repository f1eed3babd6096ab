"""Finds what version 0.3.0 stored under keys that have changed since, and carries it over where it still holds."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..registry.options import with_paths
from ..registry.spec import Spec
from ..store.hashing import content_digest, digest
from ..store.ownership import users_files
from ..store.records import Checkpoint, Evaluation, Previews, Record, Trained
from ..store.store import Store
from .freshness import files_read, is_unvouched, reads_of
from .runs import EVALUATION_REVISION, Run, Training


def carry_over(runs: Iterable[Run], store: Store) -> None:
    for run in runs:
        described = (former_description(run, relative) for relative in (False, True))
        for former in {digest(description) for description in described if description} - {run.job_key}:
            if run.training and not store.is_locked(former):
                _carry_training(run.training, former, store)
                _carry_scores(run, former, store)


def former_description(run: Run, relative: bool = False) -> dict[str, Any] | None:
    """The training as 0.3.0 described it. None if that version trained it wrongly.

    It kept a list of paths as the suite wrote them, which is `relative` to the working folder or not.
    """
    training, val = run.training, run.division and run.division.val
    if training is None or (run.is_told and training.task.table != run.task_as_trained.table) or training.context:
        return None
    chooses = training.train.select == "best" or training.train.patience
    if val and chooses and training.val is not val:  # It chose a checkpoint by images that no longer count.
        return None
    former = partial(_former_fingerprint, relative=relative)
    return training.description | {
        "model": former(training.model),
        "task": former(run.task_as_trained),
        "loss": {spec.name: former(spec) | {"weight": weight} for weight, spec in training.losses},
        "task loss": {spec.name: former(spec) for _, spec in training.task_losses},
        "validation": val and {"data": val.digest, "metric": former(training.val_metric)},
    }


def vouch_for(training: Training, store: Store, is_told: bool) -> None:
    """Lists what its plugins read in a record of 0.3.0, or sets the record aside if it may not be what they give now.

    They must have been built and run in this process.
    """
    for kind in (Trained, Checkpoint):
        record, path = store.read(kind, training.key), store.path(kind, training.key)
        if record is None or not is_unvouched(record, training.specs):
            continue
        if is_told or not _predate(files_read(training.specs), record, path):
            store.set_aside(kind, training.key)
        else:
            store.write(training.key, replace(record, reads=reads_of(training.specs)))


def _former_fingerprint(spec: Spec, relative: bool) -> dict[str, Any]:
    """Without the modules that a plugin imports, and with the content of a file only for an option of one path."""

    def as_written(path: Path) -> Path:
        return path.relative_to(Path.cwd()) if relative and path.is_relative_to(Path.cwd()) else path

    def identify(value: Any) -> Any:
        if isinstance(value, Spec):
            return _former_fingerprint(value, relative)
        return content_digest(value) or value if isinstance(value, Path) else with_paths(value, as_written)

    code = spec.plugin.provider.source_digest or spec.plugin.code
    return {"name": spec.name, "(code)": code} | {name: identify(value) for name, value in spec.keyed_options.items()}


def _newly_keyed_files(specs: Sequence[Spec]) -> Iterator[Path]:
    for spec in (inner for each in specs for inner in each.walk()):
        yield from spec.plugin.provider.helpers.values()
        for path in spec.paths:
            if path.is_dir():
                yield from (path, *users_files(path))
            elif path.is_file() and not any(path in inner.options.values() for inner in spec.walk()):
                yield path


def _predate(files: Iterable[Path], record: Checkpoint, path: Path) -> bool:
    """Whether none of the files was touched since the training in the record began."""
    began = path.stat().st_mtime - record.history.seconds
    return all(file.exists() and max(file.stat().st_mtime, file.stat().st_ctime) <= began for file in files)


def _carry_training(training: Training, former: str, store: Store) -> None:
    for kind in (Trained, Checkpoint):
        record = store.read(kind, former)
        # What a later version stored under this key is of another training.
        if record is None or record.history.made_on:
            continue
        if _predate(_newly_keyed_files(training.specs), record, store.path(kind, former)):
            _move(store, kind, former, training.key)


def _carry_scores(run: Run, former_training: str, store: Store) -> None:
    """A score names the weights that it is of, so it is ignored if those did not come along."""
    former_run = digest([EVALUATION_REVISION, former_training, run.model.fingerprint, run.task.fingerprint, run.seed])
    for trial in run.trials:
        former = trial.key_for(former_run)
        _move(store, Previews, former, run.trial_key(trial))
        for metric in trial.metrics.values():
            _move(store, Evaluation, digest([former, metric.fingerprint]), run.evaluation_key(trial, metric))


def _move(store: Store, kind: type[Record], former: str, key: str) -> None:
    if not store.path(kind, key).exists():
        with contextlib.suppress(FileNotFoundError):
            store.path(kind, former).rename(store.path(kind, key))
