"""M6, the frame denoisers, and the control for segmentation."""

import harness

from .constant import ConstantClass
from .frames.gain import FrameGain, NoiseUNet
from .frames.stable import StableFrame
from .m6 import M6


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {
        "m6": M6,
        "frame_gain": FrameGain,
        "noise_unet": NoiseUNet,
        "stable_frame": StableFrame,
        "constant_class": ConstantClass,
    }
