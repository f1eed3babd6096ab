"""Tells the files that the harness wrote from the user's: it replaces only the former, and reads only the latter."""

import contextlib
import hashlib
import itertools
import json
import logging
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from .atomic import write_bytes
from .hashing import file_digest
from .seals import is_sealed

LEDGER = ".harness-files"
"""One line for each version of each file that was written: its name, size and SHA-256."""
WHOLLY_OURS = ".harness-folder"
"""Marks a store or a download cache."""

LATEX_OPENING = r"% Needs \usepackage{booktabs}."
REPORT_FILES = ("table.tex", "table.md", "table.csv", "report.html")
FIGURE_FILE = re.compile(r"(cost|differences|perturbations|training|gallery|sweep)-\d+\.(png|pdf)")
CUBE_FILE, INDEX_FILE = "results.nc", "index.json"

Versions = dict[str, set[tuple[int, str]]]


class OutputFolder:
    """A folder of results or a report, which may hold the user's files too."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._versions = _written_in(root)
        if not (root / LEDGER).exists():
            for name, versions in self._versions.items():
                self._note(name, *next(iter(versions)))

    def is_ours(self, name: str) -> bool:
        """Whether the file is there, just as the harness wrote it."""
        path = self.root / name
        return path.is_file() and (path.stat().st_size, file_digest(path)) in self._versions.get(name, ())

    def require_free(self, names: Iterable[str]) -> None:
        unknown = (self.root / name for name in names if name not in self._versions)
        refuse_to_overwrite([path for path in unknown if os.path.lexists(path)])

    def write(self, name: str, content: bytes) -> None:
        self.require_free([name])
        path, version = self.root / name, (len(content), hashlib.sha256(content).hexdigest())
        if version not in self._versions[name]:
            self._note(name, *version)  # First, so that a kill never leaves a file of ours unlisted.
            self._versions[name].add(version)
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return
        if path.exists() and not self.is_ours(name):
            self._keep_edited(path)
        write_bytes(path, content)

    def remove(self, name: str) -> None:
        """Deletes a file of ours, and the folders that this leaves empty. Any other file stays."""
        path = (self.root / name).resolve()
        if path.is_relative_to(self.root.resolve()) and self.is_ours(name):
            path.unlink()
            with contextlib.suppress(OSError):
                for folder in Path(name).parents[:-1]:
                    (self.root / folder).rmdir()

    def _keep_edited(self, path: Path) -> None:
        names = (path.with_stem(f"{path.stem}.edited-{number}") for number in itertools.count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        logging.getLogger("harness").warning(f"{path} was changed after it was written. That version is now {kept}.")

    def _note(self, name: str, size: int, sha256: str) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / LEDGER).open("a", encoding="ascii") as ledger:
            ledger.write("\n" + json.dumps([name, size, sha256]))


def refuse_to_overwrite(users: Sequence[Path]) -> None:
    if users:
        more = f" and {len(users) - 3} more" if len(users) > 3 else ""
        raise InputError(
            f"{', '.join(map(str, users[:3]))}{more} would be overwritten, and the harness cannot tell that it wrote "
            "what is there. Choose another --out, or move it away."
        )


def claim(folder: Path) -> Path:
    """Makes a folder whose whole content is the harness's. One that holds other files already is left unmarked."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / WHOLLY_OURS).touch()
    return folder


def users_files(folder: Path, wanted: Callable[[Path], bool] = lambda path: True) -> list[Path]:
    """The files in a folder and its subfolders, sorted, without hidden ones and those that the harness wrote.

    Results of `predict` count where they lie among the user's images, or where there is nothing else.
    """
    found: list[Path] = []
    predicted: list[Path] = []
    reported: set[Path] = set()
    for parent, names in _walk(folder):
        reported |= {parent / name for name in _written_in(parent)}
        files = [path for name in names if not name.startswith(".") and wanted(path := parent / name)]
        (predicted if all(map(is_sealed, files)) else found).extend(path for path in files if path not in reported)
    return sorted(found or predicted)


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, under its own name if it has one here. A link that leads back up is not followed."""
    visited, starts = set(), deque([root])
    while starts:
        for parent, subfolders, names in os.walk(starts.popleft()):
            here = Path(parent)
            if (real := here.resolve()) in visited:
                subfolders.clear()
                continue
            visited.add(real)
            subfolders[:] = sorted(name for name in subfolders if not _is_no_data(here / name))
            for link in (here / name for name in subfolders if (here / name).is_symlink()):
                if not any(inner.is_relative_to(link.resolve()) for inner in (real, root.resolve(), root.absolute())):
                    starts.append(link)
            yield here, names


def _is_no_data(folder: Path) -> bool:
    is_store = (folder / "locks").is_dir() and (folder / "surveys").is_dir()
    unseen = folder.name.startswith(".") or folder.name in ("__MACOSX", "__pycache__")
    return unseen or is_store or (folder / WHOLLY_OURS).exists()


def _written_in(folder: Path) -> Versions:
    versions: Versions = defaultdict(set)
    if not (folder / LEDGER).is_file():
        for name in (name for name in _written_without_ledger(folder) if (folder / name).is_file()):
            versions[name].add(((folder / name).stat().st_size, file_digest(folder / name)))
        return versions
    for line in (folder / LEDGER).read_bytes().splitlines():
        with contextlib.suppress(ValueError, TypeError):  # A kill may have cut a line short.
            name, size, sha256 = json.loads(line)
            versions[name].add((size, sha256))
    return versions


def _written_without_ledger(folder: Path) -> Iterator[str]:
    """Version 0.3.0 kept none, and a copy may have lost it. Results and reports are then known by their content."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        index = json.loads((folder / INDEX_FILE).read_bytes())
        if "format_version" in index and "previews" in index:
            yield from (CUBE_FILE, INDEX_FILE, *map(str, index["files"]))
    with contextlib.suppress(OSError):
        if (folder / REPORT_FILES[0]).read_bytes().startswith(LATEX_OPENING.encode()):
            yield from REPORT_FILES
            yield from (f"figures/{it.name}" for it in folder.glob("figures/*") if FIGURE_FILE.fullmatch(it.name))
