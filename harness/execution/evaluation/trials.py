"""Carries out one trial and stores a result for each of its metrics."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import torch
from torch import Tensor

from ...models.devices import full_float32, seed_everything
from ...models.predictors import ModelPredictor
from ...plan.freshness import fresh, reads_of
from ...plan.runs import Run, Trial
from ...registry.contracts.experiments import Measurement
from ...registry.contracts.offers import MetricOffers
from ...store.hashing import digest, seed_from
from ...store.records import Evaluation, Previews, StoppedScoring
from ...store.store import Store
from ..control import Stopped
from ..lockstep import Member, Turn, Turns
from .previews import Gallery
from .scoring import Scorer


def evaluate(
    model: torch.nn.Module, weights: str, run: Run, trial: Trial, store: Store, member: Member, place: tuple[int, ...]
) -> Turns:
    """`weights` is the checksum of the training that `model` comes from, if any. All its turns begin with `place`."""
    device = member.device
    task = trial.task.build(cache=store.cache)
    metrics = {label: spec.build(**task.model_arguments) for label, spec in trial.metrics.items()}
    perturbation = trial.perturbation and trial.perturbation[1].build()
    scorer = Scorer(ModelPredictor(model, device), task, device, run.seed, metrics, perturbation, trial.role == "val")

    def keep(label: str, **result: Any) -> None:
        reads = reads_of(run.specs(trial, [trial.metrics[label]]))
        store.write(run.evaluation_key(trial, trial.metrics[label]), Evaluation(weights=weights, reads=reads, **result))

    if all(isinstance(metric, Measurement) for metric in metrics.values()):
        images = trial.images.images
        inputs = _MadeOnDemand(len(images), lambda index: scorer.case(images[index]).input[None].to(device))
        for label, measurement in metrics.items():
            yield Turn(place, f"measuring {label}", 0, 1, shares=False)
            seed_everything(seed_from("measurement", run.seed), device)
            with full_float32():
                keep(label, values={name: float(value) for name, value in measurement.measure(model, inputs).items()})
        return
    rows = yield from _score_all(scorer, weights, run, trial, store, place)
    for label in metrics:
        scores = {target: [row[label][target] for row in rows] for target in rows[0][label]}
        keep(label, scores=scores, note=scorer.predictor.note)


def _score_all(
    scorer: Scorer, weights: str, run: Run, trial: Trial, store: Store, place: tuple[int, ...]
) -> Generator[Turn, None, list[Any]]:
    images, specs = trial.images.images, run.specs(trial, trial.metrics.values())
    progress_key = digest([weights, [[label, run.evaluation_key(trial, it)] for label, it in trial.metrics.items()]])
    stopped, preview_key = fresh(store, StoppedScoring, progress_key, specs), run.preview_key(trial)
    rows, scorer.predictor.note = (stopped.rows, stopped.note) if stopped else ([], "")
    if preview_key and (kept := fresh(store, Previews, preview_key, run.specs(trial, []))) and kept.weights == weights:
        preview_key = None
    gallery, (label, metric) = Gallery(stopped), next(iter(scorer.metrics.items()))
    activity = " ".join([f"scoring {trial.images.name}", *(trial.perturbation or ())[:1]])
    try:
        for index in range(len(rows), len(images)):
            yield Turn((*place, index), activity, index, len(images))
            rows.append((scored := scorer.score(images[index])).scores)
            if preview_key:
                merit = rows[-1][label]["unmoved"] * (1 if metric.higher_is_better else -1)
                apart = images[index].truth.empty and MetricOffers.of(metric).needs_object
                gallery.offer(images[index].label, scored, None if apart else merit)
            del scored  # A large image would otherwise be held twice.
    except Stopped:
        so_far: dict[str, Any] = gallery.fields() | {"rows": rows, "note": scorer.predictor.note}
        store.write(progress_key, StoppedScoring(weights=weights, reads=reads_of(specs), **so_far))
        raise
    if preview_key:
        store.write(preview_key, Previews(weights=weights, reads=reads_of(run.specs(trial, [])), **gallery.fields()))
    store.remove(StoppedScoring, progress_key)
    return rows


class _MadeOnDemand(Sequence[Tensor]):
    def __init__(self, count: int, make: Callable[[int], Tensor]) -> None:
        self.indices, self.make = range(count), make

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.indices[index]
        return [self.make(each) for each in chosen] if isinstance(chosen, range) else self.make(chosen)
