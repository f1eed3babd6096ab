"""Carries out one trial and stores a result for each of its metrics."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..contracts.experiments import Measurement
from ..control import Control, Stopped
from ..devices import full_float32, seed_everything
from ..hashing import digest, seed_from
from ..plan.freshness import fresh, reads_of
from ..plan.runs import Run, Trial
from ..store.store import Store
from .previews import Previews
from .scoring import Scorer


def evaluate(
    model: torch.nn.Module, weights: str, run: Run, trial: Trial, store: Store, device: torch.device, control: Control
) -> None:
    """`weights` is the checksum of the training that `model` comes from, if any."""
    task = trial.task.build(cache=store.cache)
    metrics = {label: spec.build(**task.model_arguments) for label, spec in trial.metrics.items()}
    perturbation = trial.perturbation and trial.perturbation[1].build()
    scorer = Scorer(model, task, device, run.seed, metrics, perturbation, by_content=trial.role == "val")
    keys = {label: run.evaluation_key(trial, spec) for label, spec in trial.metrics.items()}

    def keep(label: str, result: dict[str, Any]) -> None:
        reads = reads_of(run.specs(trial, [trial.metrics[label]]))
        store.write("evaluations", keys[label], {"weights": weights} | result | reads)

    if all(isinstance(metric, Measurement) for metric in metrics.values()):
        images = trial.images.images
        inputs = _MadeOnDemand(len(images), lambda index: scorer.case(images[index]).input[None].to(device))
        for label, measurement in metrics.items():
            control.stop_if_due()
            seed_everything(seed_from("measurement", run.seed), device)
            with full_float32():
                values = {name: float(value) for name, value in measurement.measure(model, inputs).items()}
            keep(label, {"values": values})
        return
    rows = _score_all(scorer, weights, run, trial, store, control)
    for label in keys:
        scores = {target: [row[label][target] for row in rows] for target in rows[0][label]}
        keep(label, {"scores": scores, "note": scorer.note})


def _score_all(scorer: Scorer, weights: str, run: Run, trial: Trial, store: Store, control: Control) -> list[Any]:
    images, specs = trial.images.images, run.specs(trial, trial.metrics.values())
    progress_key = digest(
        [weights, [run.evaluation_key(trial, spec) for spec in trial.metrics.values()], [*trial.metrics]]
    )
    unfinished = fresh(store, "scorings", progress_key, specs)
    rows, scorer.note = (unfinished.content["rows"], unfinished.content["note"]) if unfinished else ([], "")
    preview_key = run.preview_key(trial)
    finished = fresh(store, "previews", preview_key, run.specs(trial, [])) if preview_key else None
    wanted = preview_key and not (finished and finished.content["weights"] == weights)
    previews = Previews(unfinished)
    label, metric = next(iter(scorer.metrics.items()))
    title = " ".join([f"{run.title}: scoring {trial.images.name}", *(trial.perturbation or ())[:1]])
    try:
        for index in control.counting(title, len(images), len(rows)):
            control.stop_if_due()
            rows.append((scored := scorer.score(images[index])).scores)
            if wanted:
                merit = rows[-1][label]["unmoved"] * (1 if metric.higher_is_better else -1)
                apart = images[index].truth.empty and getattr(metric, "needs_object", False)
                previews.offer(images[index].label, scored, None if apart else merit)
            del scored  # A large image would otherwise be held twice.
    except Stopped:
        content, tensors = previews.as_record()
        store.write("scorings", progress_key, content | {"rows": rows, "note": scorer.note} | reads_of(specs), tensors)
        raise
    if wanted and preview_key:
        content, tensors = previews.as_record()
        store.write("previews", preview_key, content | {"weights": weights} | reads_of(run.specs(trial, [])), tensors)
    store.remove("scorings", progress_key)
    return list(rows)


class _MadeOnDemand(Sequence[Tensor]):
    def __init__(self, count: int, make: Callable[[int], Tensor]) -> None:
        self.indices, self.make = range(count), make

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.indices[index]
        return [self.make(each) for each in chosen] if isinstance(chosen, range) else self.make(chosen)
