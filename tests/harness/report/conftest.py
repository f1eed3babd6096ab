"""Output folders as `harness run` writes them, with made-up scores."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from harness.hashing import digest, seed_from

RECIPE = {"steps": 100, "lr": 0.001, "fraction": 1.0, "loss": {"l1": 1.0}, "data": "train", "data_digest": "d"}
CONDITIONS = {"task": "denoising", "protocol": "standard", "sigma": 25.0, "channels": 1}
COSTS = {"parameters": 263_456, "macs_learned": 4.31e9, "macs_fixed": 1e9, "latency": 0.05, "memory": 1e8}
TEXTS = {"origin": "trained", "pooled": "", "note": "", "uncounted": "", "options": "{}"}
METRICS = {
    "psnr": ("PSNR", "dB", 2, 1),
    "ssim": ("SSIM", "", 4, 1),
    "mse": ("MSE", "", 5, 0),
    "dice": ("Dice", "", 3, 1),
}


def write_folder(
    name, models, *, seeds=(0, 1, 2), images=8, datasets=("set",), metrics=("psnr",), sweep=None, perturbations=(),
    folds=0, duplicates=None, pixels="", pictures=None, **attributes,
):  # fmt: skip
    """Each model is a mean score, a table of what differs from the defaults, or a function from a point to either.

    A table may give `scores` (seed, image), `status` (one, or one per seed), `measured`, or any cost or provenance.
    """
    sweep = sweep or {}
    labels = [f"{dataset}/{index}.png" for dataset in datasets for index in range(images)]
    moves = [("none", 0, "unmoved"), *perturbations]
    names = ["none", *(f"{kind}(by={strength}) {target}" for kind, strength, target in perturbations)]
    hardness = np.random.default_rng(0).normal(0, 2, len(labels))
    cubes, index = [], {"curves": [], "previews": []}
    Path(name).mkdir(parents=True)
    for model, values in itertools.product(models, itertools.product(*sweep.values())):
        point = dict(zip(sweep, values, strict=True))
        spec = models[model](point) if callable(models[model]) else models[model]
        spec = spec if isinstance(spec, dict) else {"mean": spec}
        identity = spec.get("identity", digest([model, spec.get("mean"), spec.get("recipe")]))
        noise = [np.random.default_rng(seed_from(identity, seed)).normal(0, 0.03, 1 + len(labels)) for seed in seeds]
        scores = spec.get("scores", [spec.get("mean", 25) + hardness - hardness.mean() + n[0] + n[1:] for n in noise])
        status = np.broadcast_to(spec.get("status", "done"), len(seeds))
        scores = xr.DataArray(np.where(status[:, None] == "done", scores, np.nan), dims=("seed", "image"))
        drops = [strength * spec.get("fragility", 1) / (1 + (target == "moved")) for _, strength, target in moves]
        scores = scores - xr.DataArray(drops, dims="perturbation") if perturbations else scores
        runs = {"status": ("seed", status), "reason": ("seed", np.where(status == "done", "", spec.get("reason", "")))}
        runs |= {key: ("seed", np.broadcast_to(value, len(seeds))) for key, value in spec.get("measured", {}).items()}
        cube = xr.Dataset(runs | {metric: scores if metric == "psnr" else scores / 32 for metric in metrics})
        if folds:
            cube = cube.expand_dims(fold=range(folds))
            held_out = xr.DataArray(np.arange(len(labels)) % folds, dims="image") == cube.fold
            cube = cube.assign({metric: cube[metric].where(held_out) for metric in metrics})
        fixed = {key: spec.get(key, default) for key, default in (COSTS | TEXTS).items()}
        swept = {key.removeprefix("task."): value for key, value in point.items() if key.startswith("task.")}
        cube = cube.assign(
            **fixed,
            macs=fixed["macs_learned"] + fixed["macs_fixed"],
            identity=identity,
            conditions=json.dumps(CONDITIONS | swept | spec.get("conditions", {})),
            recipe=json.dumps(RECIPE | spec.get("recipe", {})) if fixed["origin"] == "trained" else "",
        )
        cubes.append(cube)
        if pictures and status[0] == "done":
            write_extras(Path(name), index, model, point, seeds, labels, pictures)
    cube = assemble(cubes, {"model": list(models), **sweep}).assign_coords(
        seed=list(seeds),
        image=labels,
        dataset=("image", [label.split("/")[0] for label in labels]),
        split=("image", ["cv" if folds else "test"] * len(labels)),
        digest=("image", [digest([label, pixels]) for label in labels]),
        duplicate_of=("image", [(duplicates or {}).get(label, "") for label in labels]),
    )
    if perturbations:
        along = dict(zip(("kind", "strength", "target"), map(list, zip(*moves, strict=True)), strict=True))
        along["unit"] = ["px"] * len(moves)
        cube = cube.assign_coords(perturbation=names, **{key: ("perturbation", value) for key, value in along.items()})
    describe(cube)
    cube.attrs = {
        "format_version": 1, "title": "A study", "name": "study", "budget": "full", "baseline": "", "device": "a CPU",
        "versions": '{"torch": "2.11"}', "sweep": json.dumps(list(sweep)),
    } | {key: value if isinstance(value, str) else json.dumps(value) for key, value in attributes.items()}  # fmt: skip
    cube.to_netcdf(Path(name) / "results.nc", engine="h5netcdf")
    (Path(name) / "index.json").write_text(json.dumps(index))
    return Path(name)


def assemble(cubes, dimensions):
    for dimension, values in reversed(dimensions.items()):
        for key in {key for cube in cubes for key in cube.data_vars}:
            like = next(cube[key] for cube in cubes if key in cube)
            cubes = [cube if key in cube else cube.assign({key: like * np.nan}) for cube in cubes]
        cubes = [
            xr.concat(cubes[start : start + len(values)], dimension, data_vars="all").assign_coords({dimension: values})
            for start in range(0, len(cubes), len(values))
        ]
    return cubes[0]


def describe(cube):
    for name, variable in cube.data_vars.items():
        if name in METRICS:
            keys = ("title", "unit", "digits", "higher_is_better")
            variable.attrs = {"role": "metric", **dict(zip(keys, METRICS[name], strict=True))}
        elif name in (*COSTS, "macs", "uncounted"):
            variable.attrs = {"role": "cost", "input_size": "1x128x128"}
        elif name in ("status", "reason"):
            variable.attrs = {"role": "outcome"}
        else:
            variable.attrs = {"role": "measurement" if "seed" in variable.dims else "provenance"}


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
