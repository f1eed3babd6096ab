"""The networks and methods that ours are compared with."""

import harness

from .denoising.bm3d import BM3D
from .denoising.dncnn import DnCNN
from .denoising.drunet import DRUNet
from .denoising.dswn import DSWN
from .denoising.identity import Identity
from .denoising.swinir import SwinIR
from .segmentation.nnunet import NnUNet
from .segmentation.smp import Smp
from .segmentation.swin_unet import SwinUNet


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {
        "bm3d": BM3D,
        "dncnn": DnCNN,
        "drunet": DRUNet,
        "dswn": DSWN,
        "identity": Identity,
        "swinir": SwinIR,
        "smp": Smp,
        "nnunet": NnUNet,
        "swin_unet": SwinUNet,
    }
