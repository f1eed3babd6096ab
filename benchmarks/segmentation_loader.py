"""The share of a segmentation training step that goes into reading and augmenting its batch.

Run as `python benchmarks/segmentation_loader.py IMAGES MASKS`. The paper's small M6 is the hardest case, since no
shipped model has a shorter step.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch

import harness

BATCH, STEPS = 16, 8
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SMALL_M6 = {"width": 8, "encoder": {"J": 2, "L": 2}, "gate": {"hidden": 4}}


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(task: harness.Task, samples: list[harness.Sample]) -> tuple[float, float]:
    """The median time for a batch, and for the rest of a step."""
    batches, generator = task.batches(samples, None, DEVICE), torch.Generator()
    model = harness.build("model", "m6", **task.model_arguments, **SMALL_M6).to(DEVICE)
    losses = [harness.build("loss", name) for name in task.recipe["loss"]]
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    loading, learning = [], []
    for _ in range(STEPS):
        start = now()
        images, masks = batches(torch.randint(len(samples), (BATCH,)).tolist(), generator)
        loaded = now()
        with torch.autocast(DEVICE.type, torch.bfloat16):
            prediction = harness.prediction_of(model, images)
        torch.stack([loss(prediction, masks) for loss in losses]).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        loading.append(loaded - start)
        learning.append(now() - loaded)
    return statistics.median(loading), statistics.median(learning)


def main(images: str, masks: str) -> None:
    samples = harness.build("dataset", "folder", path=images, masks=masks).samples()[: BATCH * STEPS]
    for size in (128, 256):
        for channels in (1, 3):
            with tempfile.TemporaryDirectory() as cache:
                task = harness.build("task", "segmentation", cache=Path(cache), size=size, channels=channels)
                loading, learning = seconds(task, samples)
            step = loading + learning
            print(f"{channels}×{size}×{size}: {1e3 * loading:.1f} of {1e3 * step:.0f} ms, {loading / step:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
