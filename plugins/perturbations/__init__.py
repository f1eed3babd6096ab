"""Changes to the test images."""

import harness

from .geometric import Affine, Elastic, Rotate, Translate
from .noise import Noise


@harness.hookimpl
def harness_perturbations() -> dict[str, type]:
    return {"affine": Affine, "elastic": Elastic, "noise": Noise, "rotate": Rotate, "translate": Translate}
