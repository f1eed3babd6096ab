"""Tensors that are computed once and kept."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

KEPT_RESULTS = 12


def constant(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Caches the latest results.

    They are computed in a fresh thread, as torch's modes are per thread: inference mode would make them useless for
    training, mixed precision would round them, and a tracer would count them as a cost of every pass.
    """

    @wraps(function)
    def compute(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(function, *args, **kwargs).result()

    return cast(Callable[Arguments, Result], lru_cache(KEPT_RESULTS)(compute))
