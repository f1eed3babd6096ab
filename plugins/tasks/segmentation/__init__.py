"""The segmentation task."""

import harness

from .constant import ConstantClass
from .task import Segmentation


@harness.hookimpl
def harness_tasks() -> dict[str, type]:
    return {"segmentation": Segmentation}


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"constant_class": ConstantClass}
