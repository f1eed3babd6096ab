"""Fair benchmarks for image denoising and segmentation. The names exported here are the whole public interface."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from .limits import MAX_PIXELS

# OpenCV reads these once, when it loads. It then refuses an oversized image from the header alone.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")

# Names load on first use, so that `harness --help` does not wait for torch.
_HOMES = {
    "errors": ("InputError", "Unavailable"),
    "registry.hooks": ("hookimpl",),
    "registry.options": ("ADDED_LATER", "INITIALISATION", "TEST_TIME", "Factory", "Slot"),
    "registry.registry": ("Registry", "build"),
    "contracts.networks": (
        "Encoder", "Encoding", "Gate", "Loss", "Model", "Prediction", "Skip", "Weights", "prediction_of",
        "require_image_to_image",
    ),
    "contracts.experiments": (
        "Batch", "Batches", "Case", "Dataset", "Measurement", "Metric", "Perturbation", "Perturbed", "Sample", "Task",
        "Truth",
    ),
    "data.files": ("DataFiles", "RemoteFile"),
    "data.images": ("IMAGE_SUFFIXES", "Picture", "list_images", "read_image"),
    "atomic": ("written_whole",),
    "devices": ("keep_freed_memory",),
    "results.folder": ("load_results",),
    "running": ("run",),
    "report": ("compare",),
    "report.ratios": ("Ratio", "ratio"),
    "models.loading": ("load_model",),
    "authoring.checking": ("check",),
}  # fmt: skip
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if TYPE_CHECKING:
    from .atomic import written_whole as written_whole
    from .authoring.checking import check as check
    from .contracts.experiments import Batch as Batch
    from .contracts.experiments import Batches as Batches
    from .contracts.experiments import Case as Case
    from .contracts.experiments import Dataset as Dataset
    from .contracts.experiments import Measurement as Measurement
    from .contracts.experiments import Metric as Metric
    from .contracts.experiments import Perturbation as Perturbation
    from .contracts.experiments import Perturbed as Perturbed
    from .contracts.experiments import Sample as Sample
    from .contracts.experiments import Task as Task
    from .contracts.experiments import Truth as Truth
    from .contracts.networks import Encoder as Encoder
    from .contracts.networks import Encoding as Encoding
    from .contracts.networks import Gate as Gate
    from .contracts.networks import Loss as Loss
    from .contracts.networks import Model as Model
    from .contracts.networks import Prediction as Prediction
    from .contracts.networks import Skip as Skip
    from .contracts.networks import Weights as Weights
    from .contracts.networks import prediction_of as prediction_of
    from .contracts.networks import require_image_to_image as require_image_to_image
    from .data.files import DataFiles as DataFiles
    from .data.files import RemoteFile as RemoteFile
    from .data.images import IMAGE_SUFFIXES as IMAGE_SUFFIXES
    from .data.images import Picture as Picture
    from .data.images import list_images as list_images
    from .data.images import read_image as read_image
    from .devices import keep_freed_memory as keep_freed_memory
    from .errors import InputError as InputError
    from .errors import Unavailable as Unavailable
    from .models.loading import load_model as load_model
    from .registry.hooks import hookimpl as hookimpl
    from .registry.options import ADDED_LATER as ADDED_LATER
    from .registry.options import INITIALISATION as INITIALISATION
    from .registry.options import TEST_TIME as TEST_TIME
    from .registry.options import Factory as Factory
    from .registry.options import Slot as Slot
    from .registry.registry import Registry as Registry
    from .registry.registry import build as build
    from .report import compare as compare
    from .report.ratios import Ratio as Ratio
    from .report.ratios import ratio as ratio
    from .results.folder import load_results as load_results
    from .running import run as run
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name):
        if name not in _HOME_OF:
            raise AttributeError(f"module 'harness' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOME_OF[name]}", __name__), name)
        return globals()[name]

    def __dir__():
        return __all__
