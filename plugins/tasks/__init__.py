"""Tasks: each turns a dataset's files into training batches and test cases."""

import harness

from .denoising.task import Denoising
from .segmentation.task import Segmentation


@harness.hookimpl
def harness_tasks() -> dict[str, type]:
    return {"denoising": Denoising, "segmentation": Segmentation}
