"""Encoders from libraries."""

import harness

from .backbone import Backbone


@harness.hookimpl
def harness_encoders() -> dict[str, type]:
    return {"timm": Backbone}
