"""The denoisers that M6 is compared with."""

import harness

from . import bm3d, dncnn, drunet, dswn, identity, swinir


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {
        "bm3d": bm3d.BM3D,
        "dncnn": dncnn.DnCNN,
        "drunet": drunet.DRUNet,
        "dswn": dswn.DSWN,
        "identity": identity.Identity,
        "swinir": swinir.SwinIR,
    }


@harness.hookimpl
def harness_weights() -> dict[str, harness.Weights]:
    return {**dncnn.WEIGHTS, **drunet.WEIGHTS, **swinir.WEIGHTS}
