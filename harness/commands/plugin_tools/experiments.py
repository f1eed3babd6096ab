"""The contract of losses, metrics, perturbations, datasets and tasks."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import Tensor

from ...data.files import DataFiles
from ...data.images import read_image
from ...errors import InputError
from ...registry.contracts.experiments import Case, Measurement, Sample
from ...registry.contracts.networks import Prediction
from ...registry.spec import Spec
from .contract import Clause, noise_image, require

SIZE = (24, 32)
TASK_ATTRIBUTES = ("model_arguments", "conditions", "metrics", "pooled_metrics", "recipe", "training_images_scored")


def _on_some_target(test: Callable[[Tensor, int], None]) -> str:
    """A loss or metric need suit only one kind of target. `test` gets one, and the model's output channels."""
    image = noise_image(1, *SIZE)
    suited, errors = [], []
    for name, target, channels in (("images", image, 1), ("classes", (image > 0.5).long(), 2)):
        try:
            test(target, channels)
            suited.append(name)
        except Exception as error:
            errors.append(error)
    if not suited:
        raise next((error for error in errors if not isinstance(error, InputError)), errors[0])
    return f"works on {' and '.join(suited)}"


def loss_clauses(spec: Spec, folder: Path) -> Iterator[Clause]:
    def test(target: Tensor, channels: int) -> None:
        for output in (noise_image(2, channels, *SIZE) / 2, target.float().expand(2, channels, *SIZE).clone()):
            x = output.requires_grad_()
            prediction = Prediction(x, [torch.complex(x, x.flip(-1))] * 2, [x] * 2, [x.sigmoid()] * 2, [x] * 2)
            loss = spec.build(
                out_channels=channels, example=prediction, task_loss=lambda it, _: it.output.square().mean()
            )
            value = loss(prediction, target.expand(2, 1, *SIZE))
            require(isinstance(value, Tensor) and value.ndim == 0, "it does not return a tensor with one value")
            require(value.requires_grad, "it has no gradient")
            (gradient,) = torch.autograd.grad(value, x)
            require(value.isfinite() and gradient.isfinite().all(), "its value or gradient is NaN or infinite")

    mend = "Return one tensor, such as (prediction.output - target).abs().mean(), and keep sqrt and log away from 0."
    yield Clause("a finite scalar with a gradient", mend, lambda: _on_some_target(test))


def metric_clauses(spec: Spec, folder: Path) -> Iterator[Clause]:
    def scores(target: Tensor, channels: int) -> None:
        metric, wrong, blank = spec.build(out_channels=channels), 1 - target, torch.zeros_like(target)
        require(isinstance(getattr(metric, "higher_is_better", None), bool), "higher_is_better is not True or False")
        exact, bad = float(metric(target, target, None)), float(metric(wrong, target, None))
        require(all(map(math.isfinite, (exact, bad, metric(blank, blank, None)))), "a score is NaN or infinite")
        require(
            exact >= bad if metric.higher_is_better else exact <= bad,
            f"an exact copy scores {exact:g}, a wrong one {bad:g}",
        )
        valid = (torch.arange(SIZE[1]) < 20).expand(SIZE)
        spoilt = float(metric(torch.where(valid, target, wrong), target, valid))
        require(
            math.isclose(spoilt, metric(target, target, valid), abs_tol=1e-6), "pixels outside `valid` change the score"
        )

    def measures(measurement: Measurement) -> str:
        values = measurement.measure(torch.nn.Conv2d(1, 1, 3, padding=1), [noise_image(1, 1, *SIZE)])
        require(isinstance(values, Mapping), "measure does not return a dict")
        require(all(math.isfinite(value) for value in values.values()), "a value is NaN or infinite")
        return "measures whole models"

    def test() -> str | None:
        built = spec.build(out_channels=2)
        return measures(built) if isinstance(built, Measurement) else _on_some_target(scores)

    mend = "Set higher_is_better, score only the valid pixels, and give perfect and empty images a finite score."
    yield Clause("finite scores in the right order", mend, test)


def perturbation_clauses(spec: Spec, folder: Path) -> Iterator[Clause]:
    def test(target: Tensor, channels: int) -> None:
        perturbation, case = spec.build(), Case(noise_image(1, *SIZE), target.clone())
        require(math.isfinite(perturbation.strength), "strength is not a number")
        first, second = (perturbation(case, torch.Generator().manual_seed(0)) for _ in range(2))
        require(torch.equal(first.input, second.input), "the same generator gives two results")
        require(
            torch.equal(case.input, noise_image(1, *SIZE)) and torch.equal(case.target, target), "it changes its case"
        )
        require(first.input.shape == case.input.shape, "it changes the input's shape")
        require(set(first.targets) == set(perturbation.targets), "its results do not match `targets`")
        for truth, valid in first.targets.values():
            require((truth.shape, truth.dtype) == (target.shape, target.dtype), "it changes the truth's shape or type")
            require(
                valid is None or (valid.shape == SIZE and valid.dtype == torch.bool), "valid is not booleans (H, W)"
            )

    mend = "Draw only from the generator that you are given, and return new tensors in a harness.Perturbed."
    yield Clause("repeatable, and keeps shapes", mend, lambda: _on_some_target(test))


def dataset_clauses(spec: Spec, folder: Path) -> Iterator[Clause]:
    def test() -> str:
        samples, again = (list(spec.build(files=DataFiles()).samples()) for _ in range(2))
        require(samples and all(isinstance(it, Sample) for it in samples), "samples() returns no harness.Sample")
        require(samples == again, "two calls give different lists")
        name, uses = Counter(sample.name for sample in samples).most_common(1)[0]
        require(uses == 1, f"{uses} samples are named {name!r}")
        for path in (path for it in samples for path in (it.image, it.mask, it.noisy) if path):
            require(isinstance(path, Path) and path.is_file(), f"{path!r} is not the Path of a file")
        read_image(samples[0].image)
        return f"{len(samples)} images"

    yield Clause("lists readable files", "Return a sorted list of harness.Sample, each with a name of its own.", test)


def task_clauses(spec: Spec, folder: Path) -> Iterator[Clause]:
    def declares() -> None:
        task = spec.build(cache=folder)
        missing = [name for name in TASK_ATTRIBUTES if not hasattr(task, name)]
        require(not missing, f"it lacks {', '.join(missing)}")
        require({"in_channels", "out_channels"} <= task.model_arguments.keys(), "model_arguments lacks a channel count")
        require("protocol" in task.conditions, "conditions lacks protocol")
        require({"batch", "lr", "loss"} <= task.recipe.keys() and task.metrics, "recipe or metrics is incomplete")

    def works() -> None:
        task, image = spec.build(cache=folder), noise_image(*SIZE)
        cv2.imwrite(str(folder / "image.png"), image.mul(255).byte().numpy())
        cv2.imwrite(str(folder / "mask.png"), (image > 0.5).byte().numpy())
        sample = Sample("image.png", folder / "image.png", folder / "mask.png")
        try:
            task.check(sample)
        except InputError:
            task.check(sample := replace(sample, noisy=sample.image))
        channels = task.model_arguments["in_channels"], task.model_arguments["out_channels"]
        model: Any = torch.nn.Conv2d(*channels, 1).requires_grad_(False)
        batches = task.batches([sample], task.recipe.get("crop"), torch.device("cpu"))
        first, second = (batches([0, 0], torch.Generator().manual_seed(0)) for _ in range(2))
        require(first[0].shape[:2] == (2, channels[0]), f"a batch of two inputs has the shape {tuple(first[0].shape)}")
        case, again = (task.case(sample, torch.Generator().manual_seed(0)) for _ in range(2))
        require(all(map(torch.equal, (*first, case.input), (*second, again.input))), "one generator gives two results")
        output = task.finish(model(case.input), case)
        require(
            (output.shape, output.dtype) == (case.target.shape, case.target.dtype), "finish does not match the target"
        )
        require(task.predict(model, image.expand(channels[0], *SIZE)).shape[1:] == SIZE, "predict changes the size")

    yield Clause("declares itself", "harness.Task lists what a task must have.", declares)
    yield Clause("makes batches and cases", "Draw only from the generator that you are given; see harness.Task.", works)
