"""Encoders: each turns an image into features for the bottleneck and bands for the decoder's levels."""

import harness

from .scattering import Scattering


@harness.hookimpl
def harness_encoders() -> dict[str, type]:
    return {"scattering": Scattering}
