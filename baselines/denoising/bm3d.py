"""BM3D (Dabov et al., 2007), through deepinv's own implementation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

import harness

from .common import needing_extra, require_image_to_image

PATCH = 8
# A CPU is fastest while the candidates of a chunk (0.4 MB per group) stay in its cache. A GPU needs many at once.
GROUPS_PER_CHUNK_ON_CPU = 8
GROUPS_PER_CHUNK_ON_GPU = 1024
OPPONENT_COLOURS = ((1.0, 1.0, 1.0), (1.0, 0.0, -1.0), (1.0, -2.0, 1.0))


class BM3D(nn.Module):
    """Block matching and 3-D filtering. It has no parameters and is told the noise level.

    Colour is filtered in an opponent space, with blocks matched on luminance, as in CBM3D.
    """

    revision = 1
    # Each of two stages reaches 45 pixels: a patch, the search window of its reference, and back.
    halo = 96
    stride = 3
    colours: Tensor

    def __init__(self, in_channels: int, out_channels: int, noise_level: float) -> None:
        super().__init__()
        require_image_to_image("bm3d", in_channels, out_channels)
        if noise_level <= 0:
            raise harness.InputError(f"bm3d needs a noise level above 0, not {noise_level:g}. Set the task's sigma.")
        with needing_extra("bm3d", "bm3d"):
            from deepinv.models import BM3D as Filter

            self.filter = Filter(use_legacy=False)
        self.sigma = noise_level / 255
        # Orthonormal, so that the noise keeps its level in every channel.
        colours = functional.normalize(torch.tensor(OPPONENT_COLOURS)) if in_channels == 3 else torch.eye(in_channels)
        self.register_buffer("colours", colours, persistent=False)

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]
        self.filter.chunk_size = GROUPS_PER_CHUNK_ON_GPU if x.is_cuda else GROUPS_PER_CHUNK_ON_CPU
        with torch.autocast(x.device.type, enabled=False):
            x = functional.pad(x.float(), (0, max(PATCH - width, 0), 0, max(PATCH - height, 0)), mode="replicate")
            filtered = self.filter(torch.einsum("oc,nchw->nohw", self.colours, x), self.sigma)
            output = _without_holes(torch.einsum("oc,nohw->nchw", self.colours, filtered), x)
        return output[..., :height, :width]


def _without_holes(output: Tensor, x: Tensor) -> Tensor:
    """Mends flat regions. All patches tie there, so deepinv may pick none that covers a pixel, and returns 0 for it.

    A true 0 differs from such a hole by its neighbourhood in `x`, whose mean is within one deviation of 0.
    """
    mean, mean_square = (functional.avg_pool2d(z, 5, 1, 2, count_include_pad=False) for z in (x, x.square()))
    return torch.where((output == 0) & (2 * mean.square() > mean_square), mean, output)
