"""The terms of a training's loss."""

import harness

from .levels import LevelLoss
from .masks import CrossEntropy, Dice
from .phase import PhaseAlignment, PhaseTotalVariation
from .pixel import L1, L2, LogL2


@harness.hookimpl
def harness_losses() -> dict[str, type]:
    return {
        "l1": L1,
        "l2": L2,
        "log_l2": LogL2,
        "dice": Dice,
        "cross_entropy": CrossEntropy,
        "phase_tv": PhaseTotalVariation,
        "phase_alignment": PhaseAlignment,
        "skip": LevelLoss,
    }
