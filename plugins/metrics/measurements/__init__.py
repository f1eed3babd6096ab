"""Metrics that describe a whole trained model."""

import harness

from .energy import OrderEnergy
from .gates import GateVariance
from .lipschitz import Lipschitz


@harness.hookimpl
def harness_metrics() -> dict[str, type]:
    return {"gate_variance": GateVariance, "lipschitz": Lipschitz, "order_energy": OrderEnergy}
