"""A published file."""

from dataclasses import dataclass
from pathlib import Path

from ...store.hashing import file_digest


@dataclass(frozen=True)
class RemoteFile:
    """A file that `DataFiles.fetch` finds in the data folder, or else downloads."""

    path: str
    """Where it lies within a data folder, such as `bsd68/test001.png`."""
    url: str
    hash: str | None
    """`sha256:…` or `md5:…`; None where the publisher gives none."""
    size: int = 0
    """About how many bytes. Only needed for large files."""

    def matches(self, copy: Path) -> bool:
        algorithm, _, expected = (self.hash or "").partition(":")
        return self.hash is None or file_digest(copy, algorithm) == expected
