"""The dataset `old`. The annotated arguments of its constructor are its options in a suite."""

from importlib.resources import files
from pathlib import Path

import harness


class OldDataset:
    """Two microscope images that scikit-image ships."""

    def __init__(self, path: Path | None = None) -> None:
        self.folder = path or Path(str(files("skimage"))) / "data"

    def samples(self) -> list[harness.Sample]:
        """A sample may also have a `mask`, a `noisy` shot and a `group`, such as a patient."""
        return [harness.Sample(name, self.folder / name) for name in ("cell.png", "microaneurysms.png")]


@harness.hookimpl
def harness_datasets():
    return {"old": OldDataset}
