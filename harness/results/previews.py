"""Chooses the gallery's images for one model: the first ones, which all models share, and its worst in the cube."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..plan.runs import Run
from ..store.records import FIRST_PREVIEWS, Previews
from ..store.store import Store
from .schema import ModelResults, Study

WORST = 2


class Chosen(NamedTuple):
    image: str
    worst: bool
    run: Run
    record: Previews
    number: int
    """Its place in the record."""


def chosen_previews(runs: Sequence[Run], model: ModelResults, study: Study, store: Store) -> Iterator[Chosen]:
    """`runs` are the model's finished seeds and folds."""
    keys = [list(dict.fromkeys(filter(None, map(run.preview_key, run.trials)))) for run in runs]
    datasets = dict.fromkeys(image.dataset for image in study.images)
    for dataset, keys_by_run in zip(datasets, zip(*keys, strict=True), strict=True):
        worst, shown = _worst(model, study, dataset), set[str]()
        for run, key in zip(runs, keys_by_run, strict=True):
            record = store.read(Previews, key) if run is runs[0] or not worst <= shown else None
            for number, entry in enumerate(record.images if record else ()):
                is_first = run is runs[0] and number < FIRST_PREVIEWS
                if record and entry.image not in shown and (is_first or entry.image in worst):
                    shown.add(entry.image)
                    yield Chosen(entry.image, entry.image in worst, run, record, number)


def _worst(model: ModelResults, study: Study, dataset: str) -> set[str]:
    """By the first metric, as a mean over seeds and folds, among the images that tables count."""
    metric = study.metrics[0]
    scores = np.array([run.scores[metric.name][0] for run in model.runs.values() if run.scores])
    merits = {
        image.image: np.nanmean(values) if metric.higher_is_better else -np.nanmean(values)
        for image, left_out, values in zip(study.images, study.left_out, scores.T, strict=True)
        if image.dataset == dataset and not left_out and np.isfinite(values).any()
    }
    return set(sorted(merits, key=merits.__getitem__)[:WORST])
