"""Skips: each turns one band into the real channels that a decoder level receives."""

import harness

from .plain import Cartesian, Modulus, NoSkip
from .polar import ContinuousPolar, Polar


@harness.hookimpl
def harness_skips() -> dict[str, type]:
    return {
        "none": NoSkip,
        "modulus": Modulus,
        "cartesian": Cartesian,
        "polar": Polar,
        "polar_continuous": ContinuousPolar,
    }
