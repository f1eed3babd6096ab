"""BM3D (Dabov et al., 2007), through deepinv's own implementation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

import harness

from ..extras import needing_extra
from ..padding import padded

PATCH = 8
# A CPU is fastest while the candidates of a chunk (0.4 MB per group) stay in its cache. A GPU needs many at once,
# and so does the operation counter, whose trace grows with every chunk.
SMALL_CHUNK, LARGE_CHUNK = 8, 512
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
        harness.require_image_to_image("bm3d", in_channels, out_channels)
        if noise_level <= 0:
            raise harness.InputError(f"bm3d needs a noise level above 0, not {noise_level:g}. Set the task's sigma.")
        with needing_extra("bm3d", "bm3d"):
            from .bm3d_filter import Filter

            self.filter = Filter(use_legacy=False)
        self.sigma = noise_level / 255
        # Orthonormal, so that the noise keeps its level in every channel.
        colours = functional.normalize(torch.tensor(OPPONENT_COLOURS)) if in_channels == 3 else torch.eye(in_channels)
        self.register_buffer("colours", colours, persistent=False)

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]
        self.filter.chunk_size = LARGE_CHUNK if x.is_cuda or harness.is_being_counted() else SMALL_CHUNK
        harness.keep_freed_memory()  # Each chunk then gets the memory of the last, which halves the time.
        with torch.autocast(x.device.type, enabled=False):
            x = padded(x.float(), smallest=PATCH)
            filtered = self.filter(torch.einsum("oc,nchw->nohw", self.colours, x), self.sigma)
            output = torch.einsum("oc,nohw->nchw", self.colours, filtered)
        return output[..., :height, :width]
