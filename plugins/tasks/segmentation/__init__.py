"""The segmentation task."""

import harness

from .task import Segmentation


@harness.hookimpl
def harness_tasks() -> dict[str, type]:
    return {"segmentation": Segmentation}
