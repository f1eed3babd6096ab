"""Our trained models, each a folder from a run's `models/`."""

from pathlib import Path

import harness


@harness.hookimpl
def harness_weights() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in Path(__file__).parent.glob("*/model.json")}
