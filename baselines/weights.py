"""The baselines' published checkpoints."""

import harness

from .denoising import dncnn, drunet, swinir


@harness.hookimpl
def harness_weights() -> dict[str, harness.Weights]:
    return dncnn.WEIGHTS | drunet.WEIGHTS | swinir.WEIGHTS
