"""Carries out one trial and stores a result for each of its metrics."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..contracts.experiments import Measurement
from ..control import Control, Stopped
from ..devices import full_float32, seed_everything
from ..hashing import digest, seed_from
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
    scorer = Scorer(model, task, device, run.seed, metrics, trial.perturbation and trial.perturbation[1].build())
    keys = {label: run.evaluation_key(trial, spec) for label, spec in trial.metrics.items()}
    if all(isinstance(metric, Measurement) for metric in metrics.values()):
        images = trial.images.images
        inputs = _MadeOnDemand(len(images), lambda index: scorer.case(images[index]).input[None].to(device))
        for label, measurement in metrics.items():
            control.stop_if_due()
            seed_everything(seed_from("measurement", run.seed), device)
            with full_float32():
                values = {name: float(value) for name, value in measurement.measure(model, inputs).items()}
            store.write("evaluations", keys[label], {"weights": weights, "values": values})
        return
    rows = _score_all(scorer, weights, run, trial, store, control)
    for label, key in keys.items():
        scores = {target: [row[label][target] for row in rows] for target in rows[0][label]}
        store.write("evaluations", key, {"weights": weights, "scores": scores, "note": scorer.note})


def _score_all(scorer: Scorer, weights: str, run: Run, trial: Trial, store: Store, control: Control) -> list[Any]:
    images = trial.images.images
    progress_key = digest([weights, {label: run.evaluation_key(trial, spec) for label, spec in trial.metrics.items()}])
    unfinished: Any = store.content("unfinished", progress_key) or ([], "")
    rows, scorer.note = unfinished
    preview_key = run.preview_key(trial)
    stored_previews = store.content("previews", preview_key) if preview_key else None
    previews = Previews() if preview_key and (stored_previews or {}).get("weights") != weights else None
    label, metric = next(iter(scorer.metrics.items()))
    title = " ".join([f"{run.title}: scoring {trial.images.name}", *(trial.perturbation or ())[:1]])
    try:
        for index in control.counting(title, len(images), len(rows)):
            control.stop_if_due()
            rows.append((scored := scorer.score(images[index])).scores)
            if previews:
                previews.offer(
                    images[index].label, scored, rows[-1][label]["unmoved"] * (1 if metric.higher_is_better else -1)
                )
    except Stopped:
        store.write("unfinished", progress_key, [rows, scorer.note])
        raise
    if previews and preview_key:
        previews.save(store, preview_key, weights)
    store.remove("unfinished", progress_key)
    return list(rows)


class _MadeOnDemand(Sequence[Tensor]):
    def __init__(self, count: int, make: Callable[[int], Tensor]) -> None:
        self.indices, self.make = range(count), make

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.indices[index]
        return [self.make(each) for each in chosen] if isinstance(chosen, range) else self.make(chosen)
