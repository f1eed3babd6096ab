"""Fair benchmarks for image denoising and segmentation. `__init__.pyi` lists the whole public interface."""

import os

import lazy_loader

from .data import MAX_PIXELS
from .execution.tuning import tune

tune()

# OpenCV reads these once, when it loads. It then refuses an oversized image from the header alone.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")

# Names load on first use, so that `harness --help` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
