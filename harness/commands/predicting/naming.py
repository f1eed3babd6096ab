"""Gives every input an output of its own, which is never an input or another of the user's files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...data.images import list_images
from ...errors import InputError
from ...store.ownership import refuse_to_overwrite
from ...store.seals import unsealed


def output_stems(inputs: Sequence[Path], out: Path) -> dict[Path, Path]:
    """For each image, its output's path without the suffix."""
    names: dict[Path, Path] = {}
    for given in inputs:
        if not given.exists():
            raise InputError(f"{given}: there is no such file or folder.")
        root = Path(given.resolve().name) if len(inputs) > 1 else Path()
        found = (
            {it: root / it.relative_to(given) for it in list_images(given)}
            if given.is_dir()
            else {given: Path(given.name)}
        )
        names |= found
    shared = Counter(_folded(name.with_suffix("")) for name in names.values())
    stems, taken = {}, set()
    for path, name in names.items():
        # a.png and a.jpg become a.png and a.jpg.png.
        stem = first = (
            name.with_suffix("") if shared[_folded(name.with_suffix(""))] == 1 or name.suffix == ".png" else name
        )
        for number in range(2, len(names) + 2):
            if _folded(stem) not in taken:
                break
            stem = first.with_name(f"{first.name}-{number}")
        taken.add(_folded(stem))
        stems[path] = out / stem
    _require_nothing_overwritten(stems)
    return stems


def _folded(path: Path) -> str:
    return path.as_posix().casefold()


def _require_nothing_overwritten(stems: dict[Path, Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        return path.stat().st_dev, path.stat().st_ino

    originals = {identity(path) for path in stems if path.exists()}
    targets = [Path(f"{stem}{suffix}") for path, stem in stems.items() for suffix in _possible_suffixes(path)]
    for target in targets:
        if target.exists() and identity(target) in originals:
            raise InputError(f"{target} is an input, and would be overwritten. Choose an --out apart from the inputs.")
    refuse_to_overwrite(unsealed(targets))


def _possible_suffixes(source: Path) -> tuple[str, ...]:
    """Float pixels are written as TIFF, and come only from one."""
    return (".png", ".tif") if source.suffix.lower() in (".tif", ".tiff") else (".png",)
