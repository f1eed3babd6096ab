"""What one forward pass costs: parameters, operations, time and memory."""

import warnings

with warnings.catch_warnings():
    # Importing fvcore scripts a loss that we never use, and torch warns that scripting is deprecated.
    warnings.filterwarnings("ignore", message=".*torch.jit.script.*")
    from .counting import Count, PartCount, count
from .profile import profile_table
from .timing import Timing, hardware, measure

REVISION = 2

__all__ = ["REVISION", "Count", "PartCount", "Timing", "count", "hardware", "measure", "profile_table"]
