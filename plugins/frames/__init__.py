"""Denoisers on a tight Morlet frame, and their weights."""

import harness

from .gain import FrameGain, NoiseUNet
from .stable import StableFrame


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"frame_gain": FrameGain, "noise_unet": NoiseUNet, "stable_frame": StableFrame}
