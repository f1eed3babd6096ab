"""Output folders with made-up scores, from the real writer."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.results.cube import to_cube
from harness.results.schema import About, Cost, Image, Metric, ModelResults, Perturbation, Provenance, RunResults, Study
from harness.store.hashing import digest, seed_from
from harness.store.records import Origin, Outcome, Status

RECIPE = {"steps": 100, "lr": 0.001, "fraction": 1.0, "loss": {"l1": 1.0}, "data": "train", "data_digest": "d"}
CONDITIONS = {"task": "denoising", "protocol": "standard", "sigma": 25.0, "channels": 1}
COST = Cost(263_456, 5.31e9, 4.31e9, 1e9, 0.05, 1e8, "", "1x128x128")
ABOUT = {"title": "A study", "name": "study", "budget": "full", "device": "a CPU", "versions": {"torch": "2.11"}}
METRICS = {
    "psnr": Metric("psnr", "PSNR", "dB", 2),
    "ssim": Metric("ssim", "SSIM", "", 4),
    "mse": Metric("mse", "MSE", "", 5, higher_is_better=False),
    "dice": Metric("dice", "Dice", "", 3),
}


def write_folder(
    name, models, *, seeds=(0, 1, 2), images=8, datasets=("set",), metrics=("psnr",), sweep=None, perturbations=(),
    folds=0, duplicates=None, pixels="", pictures=None, **about,
):  # fmt: skip
    """Each model is a mean score, a table of what differs from the defaults, or a function from a point to either.

    A table may give `scores` (seed, image), `status` (one, or one per seed), `measured`, or any cost or provenance.
    """
    sweep, labels = sweep or {}, [f"{dataset}/{index}.png" for dataset in datasets for index in range(images)]
    tested = [
        Image(label, label.split("/")[0], "cv" if folds else "test", digest([label, pixels]),
              (duplicates or {}).get(label, ""), held_out_in=place % folds if folds else -1)
        for place, label in enumerate(labels)
    ]  # fmt: skip
    moves = [Perturbation(), *(Perturbation(f"{k}(by={by}) {to}", k, by, "px", to) for k, by, to in perturbations)]
    rows, index = [], {"curves": [], "previews": []}
    Path(name).mkdir(parents=True)
    for model, values in itertools.product(models, itertools.product(*sweep.values())):
        point = dict(zip(sweep, values, strict=True))
        spec = models[model](point) if callable(models[model]) else models[model]
        spec = spec if isinstance(spec, dict) else {"mean": spec}
        provenance = provenance_of(model, point, spec)
        runs = dict(runs_of(spec, provenance.identity, seeds, folds, tested, moves, metrics))
        cost = Cost(**{key: spec.get(key, value) for key, value in vars(COST).items()})
        rows.append(ModelResults(model, point, provenance, cost, runs))
        if pictures and next(iter(runs.values())).scores:
            write_extras(Path(name), index, model, point, seeds, labels, pictures)
    measured = dict.fromkeys(key for row in rows for run in row.runs.values() for key in run.measurements)
    measurements = [Metric(key, key.replace("_", " ")) for key in measured]
    study = Study(About(**ABOUT | about), tested, moves, sweep, [METRICS[it] for it in metrics], measurements, rows)
    to_cube(study).to_netcdf(Path(name) / "results.nc", engine="h5netcdf")
    (Path(name) / "index.json").write_text(json.dumps(index))
    return Path(name)


def provenance_of(model, point, spec):
    origin = Origin(spec.get("origin", "trained"))
    swept = {key.removeprefix("task."): value for key, value in point.items() if key.startswith("task.")}
    return Provenance(
        origin=origin,
        conditions=CONDITIONS | swept | spec.get("conditions", {}),
        recipe=RECIPE | spec.get("recipe", {}) if origin is Origin.TRAINED else {},
        identity=spec.get("identity", digest([model, spec.get("mean"), spec.get("recipe")])),
        **{key: spec[key] for key in ("pooled", "note", "recipe_source") if key in spec},
    )


def runs_of(spec, identity, seeds, folds, tested, moves, metrics):
    hardness = np.random.default_rng(0).normal(0, 2, len(tested))
    drops = np.array([[it.strength * spec.get("fragility", 1) / (1 + (it.target == "moved"))] for it in moves])
    for row, (seed, status) in enumerate(
        zip(seeds, np.broadcast_to(spec.get("status", "done"), len(seeds)), strict=True)
    ):
        luck = np.random.default_rng(seed_from(identity, seed)).normal(0, 0.03, 1 + len(tested))
        drawn = spec.get("mean", 25) + hardness - hardness.mean() + luck[0] + luck[1:]
        scores = np.asarray(spec["scores"][row] if "scores" in spec else drawn) - drops
        measured = {key: np.broadcast_to(value, len(seeds))[row] for key, value in spec.get("measured", {}).items()}
        for fold in range(folds) if folds else [None]:
            held_out = np.where([fold in (None, image.held_out_in) for image in tested], scores, np.nan)
            by_metric = {metric: held_out if metric == "psnr" else held_out / 32 for metric in metrics}
            done = RunResults(Outcome(), scores=by_metric, measurements=measured)
            yield (
                (seed, fold),
                done if status == "done" else RunResults(Outcome(Status(status), spec.get("reason", ""))),
            )


def write_extras(folder, index, model, point, seeds, labels, pictures):
    """A curve per seed, and previews of the first image and of one that is this model's worst."""
    run = {"model": model, "point": point}
    number = len(index["previews"]) // 2
    for seed in seeds:
        steps = np.arange(1, 101)
        curve = {"step": steps, "loss": (1 + number + seed / 9) / steps, "val_psnr": np.where(steps % 20, np.nan, 25.0)}
        pd.DataFrame(curve).to_csv(folder / f"{number}-{seed}.csv", index=False)
        index["curves"].append(run | {"seed": seed, "fold": None, "file": f"{number}-{seed}.csv"})
    for image, worst in ((0, False), (1 + number % (len(labels) - 1), True)):
        np.savez(folder / f"{number}-{image}.npz", **pictures(number, image))
        index["previews"].append(run | {"image": labels[image], "worst": worst, "file": f"{number}-{image}.npz"})


@pytest.fixture
def folder():
    return write_folder


@pytest.fixture
def noisy_pictures():
    def of_size(height, width):
        def pictures(model, image):
            truth, noisy = np.random.default_rng(image).integers(0, 256, (2, height, width, 1), np.uint8)
            return {"input": noisy, "truth": truth, "output": np.roll(noisy, model + 1)}

        return pictures

    return of_size
