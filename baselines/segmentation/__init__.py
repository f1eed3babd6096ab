"""Segmentation networks to compare against."""

import harness

from .nnunet import NnUNet
from .smp import Smp
from .swin_unet import SwinUNet


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"smp": Smp, "nnunet": NnUNet, "swin_unet": SwinUNet}
