"""Models that are put together from an encoder, a skip and a gate."""

import harness

from .m6 import M6


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"m6": M6}
