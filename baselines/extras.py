"""Baselines whose library is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager

import harness


@contextmanager
def needing_extra(model: str, extra: str) -> Iterator[None]:
    """Turns a failed import into a "not run" row with its remedy."""
    try:
        yield
    except ImportError as error:
        raise harness.Unavailable(
            f'{model} needs the {extra} extra ({str(error).rstrip(".")}). Run pip install ".[{extra}]" in the checkout.'
        ) from error
