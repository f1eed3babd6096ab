"""Models that are put together from an encoder, a skip and a gate, and their weights."""

from pathlib import Path

import harness

from .m6 import M6


@harness.hookimpl
def harness_models() -> dict[str, type]:
    return {"m6": M6}


@harness.hookimpl
def harness_weights() -> dict[str, Path]:
    return {"m6_25": Path(__file__).with_name("weights") / "m6_25"}
