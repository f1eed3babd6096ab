"""Denoisers on a tight Morlet frame, and their weights."""

from pathlib import Path

import harness

from .gain import FrameGain, NoiseUNet
from .stable import StableFrame


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"frame_gain": FrameGain, "noise_unet": NoiseUNet, "stable_frame": StableFrame}


@harness.hookimpl
def harness_weights() -> dict[str, Path]:
    shipped = Path(__file__).with_name("weights")
    return {name: shipped / name for name in ("frame_gain_25", "frame_gain_blind", "stable_frame_25")}
