"""Cuts a study into entries: one model, at one sweep point, on one test set."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...results.folder import Curve, Preview, Results
from ...results.schema import Cost, Floats, Image, ModelResults, Provenance, Study, Training, most_telling
from ...store.hashing import digest
from ...store.records import Outcome, Status


@dataclass(frozen=True, eq=False)
class TestSet:
    """One dataset in one folder. Images are known by their content, and stand in an order that depends on it alone."""

    dataset: str
    split: str
    digest: str
    images: dict[str, Image]
    places: list[int]
    """In the study."""
    exact: dict[str, str]
    """Why an image is left out, where the cause is that a model reproduces it."""


@dataclass(frozen=True, eq=False)
class Entry:
    source: Results
    model: str
    point: dict[str, Any]
    """The swept keys that make rows, such as `train.fraction`."""
    swept: dict[str, Any]
    """Those that make sections, such as `sigma`."""
    setting: dict[str, Any]
    """What must agree for entries to be compared, by the name that readers see."""
    tested: TestSet
    provenance: Provenance
    cost: Cost
    outcomes: dict[int, Outcome]
    """By seed."""
    scores: dict[tuple[str, str], dict[int, Floats]]
    """(folds, images), by metric and perturbation, then by seed. Only what is whole."""
    measurements: dict[str, dict[int, Floats]]
    trainings: list[Training]
    curves: list[Curve]
    previews: list[Preview]
    repeated: list[int] = field(default_factory=list)
    """The seeds of which the merged folders hold different results."""

    @property
    def outcome(self) -> Outcome:
        return most_telling(list(self.outcomes.values()))


def entries_of(source: Results, sources: Sequence[Results]) -> Iterator[Entry]:
    """`sources` are all the folders that are merged."""
    study, renamed = source.study, {old: new for each in sources for old, new in each.study.about.renamed.items()}
    test_sets, folds = list(_test_sets(study)), len(study.folds)
    partition = digest(sorted((image.held_out_in, image.digest) for image in study.images if image.split == "cv"))
    redefined = _redefined(study, [each.study for each in sources])
    by_point = defaultdict(list)
    for model in study.models:
        by_point[*model.point.values()].append(model)
    for models, tested in ((models, tested) for models in by_point.values() for tested in test_sets):
        split = {"split": f"{folds}-fold cross-validation" if tested.split == "cv" else tested.split}
        setting = {"test data": tested.digest, **split, "budget": study.about.budget}
        setting |= {"partition": partition[:6]} if tested.split == "cv" else {}
        for model in models:
            whole = replace(model, provenance=_comparable(model.provenance, folds, partition, renamed))
            yield _entry(source, whole, tested, setting | redefined)


def _test_sets(study: Study) -> Iterator[TestSet]:
    sets = defaultdict(list)
    for place, image in enumerate(study.images):
        sets[image.dataset, image.split].append(place)
    for (dataset, split), places in sets.items():
        places.sort(key=lambda place: study.images[place].digest)
        images, exact, seen = {}, {}, Counter[str]()
        for place in places:
            image = study.images[place]
            seen[image.digest] += 1  # Identical images are numbered.
            images[content := f"{image.digest}/{seen[image.digest]}"] = image
            if study.left_out[place] and not (image.duplicate_of or image.empty):
                exact[content] = study.left_out[place]
        yield TestSet(dataset, split, digest(list(images)), images, places, exact)


def _redefined(study: Study, studies: Sequence[Study]) -> dict[str, str]:
    """Scores are not comparable where the name of a metric or a task stands for other options or code."""

    def definitions(each: Study) -> dict[tuple[str, str], str]:
        about = each.models[0].provenance
        task = {("task code", about.conditions.get("task", "")): about.task_code} if about.task_code else {}
        return {(f"{metric.name} definition", ""): metric.definition for metric in each.metrics} | task

    uses = Counter(name for name, _ in {pair for each in studies for pair in definitions(each).items()})
    return {name[0]: definition[:6] for name, definition in definitions(study).items() if uses[name] > 1}


def _comparable(about: Provenance, folds: int, partition: str, renamed: Mapping[str, str]) -> Provenance:
    """With the folds in its recipe, and today's digests in place of those of version 0.3.0."""
    recipe = dict(about.recipe)
    if recipe and folds > 1:
        recipe |= {"folds": folds, "folds_digest": partition}
    if recipe.get("val_digest") in renamed:
        recipe["val_digest"] = renamed[recipe["val_digest"]]
    return replace(about, recipe=recipe, identity=renamed.get(about.identity, about.identity))


def _entry(source: Results, model: ModelResults, tested: TestSet, setting: Mapping[str, Any]) -> Entry:
    study, conditions = source.study, model.provenance.conditions
    by_seed = {seed: [model.runs[seed, fold] for fold in study.folds] for seed in study.seeds}
    outcomes = {seed: most_telling([run.outcome for run in runs]) for seed, runs in by_seed.items()}
    done = {seed: runs for seed, runs in by_seed.items() if outcomes[seed].status is Status.DONE}
    counted = np.array([not image.duplicate_of for image in tested.images.values()])
    scores: dict[tuple[str, str], dict[int, Floats]] = defaultdict(dict)
    measurements: dict[str, dict[int, Floats]] = defaultdict(dict)
    for seed, runs in done.items():  # A seed counts only once all its folds are done.
        for metric in study.metrics:
            for row, perturbation in enumerate(study.perturbations):
                values = np.array([run.scores[metric.name][row, tested.places] for run in runs])
                if np.isfinite(values).any(axis=0)[counted].all():
                    scores[metric.name, perturbation.perturbation][seed] = values
        for name in (name for name in runs[0].measurements if all(name in run.measurements for run in runs)):
            measurements[name][seed] = np.array([run.measurements[name] for run in runs])
    swept = {key: value for key, value in model.point.items() if key.startswith(("task.", "data."))}
    named = {key.removeprefix("task."): value for key, value in swept.items()}
    labels, own = {image.image for image in tested.images.values()}, (model.model, model.point)
    return Entry(
        source,
        model.model,
        {key: value for key, value in model.point.items() if key not in swept},
        named,
        dict.fromkeys(conditions.keys() & {"protocol"}) | named | conditions | dict(setting),
        tested,
        model.provenance,
        model.cost,
        outcomes,
        dict(scores),
        dict(measurements),
        [run.training for runs in done.values() for run in runs if run.training.training_device],
        [curve for curve in source.curves if (curve.model, curve.point) == own],
        [preview for preview in source.previews if (preview.model, preview.point) == own and preview.image in labels],
    )
