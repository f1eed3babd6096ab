"""Tensors that are computed once and kept."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar, cast

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

KEPT_RESULTS = 16


def constant(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Caches the latest results. Inference mode would make them useless for training, and autocast would round them."""

    @wraps(function)
    def compute(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with torch.inference_mode(False), torch.autocast("cpu", enabled=False), torch.device("cpu"):
            return function(*args, **kwargs)

    return cast(Callable[Arguments, Result], lru_cache(KEPT_RESULTS)(compute))
