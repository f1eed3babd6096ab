"""Gates: each turns a level's skip into gains for the features that come from the coarser level."""

import harness

from .constant import NoGate, PerScaleGate
from .learned import LearnedGate


@harness.hookimpl
def harness_gates() -> dict[str, type]:
    return {"none": NoGate, "learned": LearnedGate, "per_scale": PerScaleGate}
