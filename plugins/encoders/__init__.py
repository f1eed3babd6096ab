"""Encoders: each turns an image into features for the bottleneck and bands for the decoder's levels."""

import harness

from .invariant import InvariantScattering
from .learnable import LearnableScattering
from .scattering import Scattering
from .stationary import StationaryWavelet


@harness.hookimpl
def harness_encoders() -> dict[str, type]:
    return {
        "scattering": Scattering,
        "invariant_scattering": InvariantScattering,
        "learnable_scattering": LearnableScattering,
        "stationary_wavelet": StationaryWavelet,
    }
