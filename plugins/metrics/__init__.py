"""Scores of images and masks, and measurements of whole models."""

import harness

from .fidelity import MSE, PSNR, SSIM
from .masks import HD95, BoundaryF1, Dice, Jaccard, Sensitivity, Specificity, ThresholdedJaccard
from .measurements.energy import OrderEnergy
from .measurements.gates import GateVariance
from .measurements.lipschitz import Lipschitz


@harness.hookimpl
def harness_metrics() -> dict[str, type]:
    return {
        "psnr": PSNR,
        "ssim": SSIM,
        "mse": MSE,
        "dice": Dice,
        "jaccard": Jaccard,
        "thresholded_jaccard": ThresholdedJaccard,
        "sensitivity": Sensitivity,
        "specificity": Specificity,
        "hd95": HD95,
        "boundary_f1": BoundaryF1,
        "gate_variance": GateVariance,
        "lipschitz": Lipschitz,
        "order_energy": OrderEnergy,
    }
