import sys
from pathlib import Path

import torch

import harness

sys.path.insert(0, str(Path(__file__).parent))
import blur_size


class Helped(torch.nn.Conv2d):
    def __init__(self) -> None:
        super().__init__(1, 1, 1)
        self.gain = float(Path(__file__).with_name("gain.txt").read_text())

    def forward(self, x):
        blurred = torch.nn.functional.avg_pool2d(x, blur_size.SIZE, 1, blur_size.SIZE // 2)
        return self.gain * blurred + super().forward(x) / 100


class Told(torch.nn.Conv2d):
    def __init__(self) -> None:
        super().__init__(1, 1, 1)

    def forward(self, x, noise_level=None):
        return x + super().forward(x) / 100


@harness.hookimpl
def harness_models():
    return {"helped": Helped, "told": Told}
