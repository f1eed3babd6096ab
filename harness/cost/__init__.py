"""What one forward pass costs: parameters, operations, time and memory."""

import warnings

with warnings.catch_warnings():
    # Importing fvcore scripts a loss that we never use, and torch warns that scripting is deprecated.
    warnings.filterwarnings("ignore", message=".*torch.jit.script.*")
    from .counting import Count, PartCount, count
from ..devices import hardware
from .inputs import example_input, input_size
from .timing import Timing, measure

REVISION = 2

__all__ = ["REVISION", "Count", "PartCount", "Timing", "count", "example_input", "hardware", "input_size", "measure"]
