"""deepinv's BM3D, mended for flat regions. Importing this module needs the extra."""

from typing import Any

import torch
from deepinv.models import BM3D
from torch import Tensor
from torch.nn import functional


class Filter(BM3D):  # type: ignore[misc]
    """In a flat region all patches tie, so a stage may pick none that covers a pixel, and returns 0 for it.

    Such a hole takes the mean of the input around it. Around a true 0, that mean is within one deviation of 0.
    """

    def _bm3d_fast(self, y: Tensor, sigma: float) -> Any:
        planes = y.permute(2, 0, 1)
        self.local_mean, mean_square = (
            functional.avg_pool2d(z, 5, 1, 2, count_include_pad=False).permute(1, 2, 0) for z in (planes, planes**2)
        )
        self.far_from_zero = 2 * self.local_mean.square() > mean_square
        return super()._bm3d_fast(y, sigma)

    def _estimate(self, *arguments: Any) -> Tensor:
        estimate = super()._estimate(*arguments)
        return torch.where((estimate == 0) & self.far_from_zero, self.local_mean, estimate)
