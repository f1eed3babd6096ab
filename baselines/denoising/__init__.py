"""The denoisers that M6 is compared with."""

import harness

from . import dncnn, identity


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"dncnn": dncnn.DnCNN, "identity": identity.Identity}


@harness.hookimpl
def harness_weights() -> dict[str, harness.Weights]:
    return dict(dncnn.WEIGHTS)
