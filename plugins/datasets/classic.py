"""The usual denoising sets, in the very files that published figures were measured on."""

from pathlib import Path

import harness

DNCNN = "https://raw.githubusercontent.com/cszn/DnCNN/e93b27812d3ff523a3a79d19e5e50d233d7a8d0a"
FFDNET = "https://raw.githubusercontent.com/cszn/FFDNet/e787f46df2f374ff3591186706229cb9a0591fea"


class Published:
    """A set whose files are listed, with their hashes, in `hashes/NAME.sha256`."""

    revision = 1
    name: str
    source: str

    def __init__(self, files: harness.DataFiles) -> None:
        self.files = files

    @property
    def downloads(self) -> list[harness.RemoteFile]:
        listing = (Path(__file__).parent / "hashes" / f"{self.name}.sha256").read_text("ascii")
        return [
            harness.RemoteFile(f"{self.name}/{file}", f"{self.source}/{file}", f"sha256:{sha256}")
            for sha256, file in map(str.split, listing.splitlines())
        ]

    def samples(self) -> list[harness.Sample]:
        return [harness.Sample(path.name, path) for path in self.files.fetch(self.name, self.downloads)]


class BSD400(Published):
    """400 grey 180×180 training images from the Berkeley Segmentation Dataset."""

    name, source = "bsd400", f"{DNCNN}/TrainingCodes/DnCNN_TrainingCodes_v1.0/data/Train400"

    @property
    def marks(self) -> list[tuple[str, str]]:
        """Published weights were trained on these images, which need not be at hand when the weights are tested."""
        lines = (Path(__file__).parent / "hashes" / f"{self.name}.marks").read_text("ascii").splitlines()
        return [(pixels, likeness) for pixels, likeness in map(str.split, lines)]


class BSD68(Published):
    """68 grey test images from the Berkeley Segmentation Dataset."""

    name, source = "bsd68", f"{DNCNN}/testsets/BSD68"


class Set12(Published):
    """12 classic grey test images."""

    name, source = "set12", f"{DNCNN}/testsets/Set12"


class CBSD68(Published):
    """The 68 Berkeley test images in colour."""

    name, source = "cbsd68", f"{FFDNET}/testsets/CBSD68"
