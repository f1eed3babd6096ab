from pathlib import Path

import cv2
import numpy as np
import torch

import harness
from harness.commands.predicting.batching import BATCH_PIXELS, predict_images
from harness.commands.predicting.files import predict_files
from harness.execution.control import Control, standard_output

CPU = torch.device("cpu")


class Watched(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.batches = []

    def forward(self, x):
        self.batches.append(len(x))
        return (0.9 - x.mean((1, 2, 3), keepdim=True)).sqrt() * x.flip(3)


def test_small_images_share_calls_and_get_their_own_results():
    task, model = harness.build("task", "denoising"), Watched()
    images = [torch.rand(shape) / 2 for shape in [(1, 5, 6), (3, 5, 6), (1, 4, 4), (1, 5, 6), (1, 1, BATCH_PIXELS)]]
    together = predict_images(model, task, images, CPU)
    assert max(model.batches) == 5  # Two grey images, and the three channels of a colour one.
    for image, result in zip(images, together, strict=True):
        torch.testing.assert_close(result, *predict_images(model, task, [image], CPU))


def test_a_file_that_breaks_the_model_takes_no_other_in_its_batch_down():
    for name, value in (("a", 10), ("white", 255), ("b", 20)):
        cv2.imwrite(f"{name}.png", np.full((4, 4), value, np.uint8))
    stems = {Path(f"{name}.png"): Path("out", name) for name in ("a", "white", "b")}
    (problem,) = predict_files(Watched(), harness.build("task", "denoising"), stems, CPU, Control(standard_output()))
    assert "white.png" in problem
    assert "NaN" in problem
    assert {path.name: cv2.imread(str(path)).max() for path in Path("out").iterdir()} == {"a.png": 9, "b.png": 18}
