"""Exports, imports and prunes stored work."""

import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from .atomic import write_bytes, written_whole
from .records import Checkpoint, Evaluation, Previews, Record, Trained
from .store import Damaged, Store, decode

Entry = tuple[type[Record], str]
"""A kind and a key."""

PORTABLE: dict[str, type[Record]] = {kind.folder: kind for kind in (Trained, Checkpoint, Evaluation, Previews)}
_MEMBER = re.compile(rf"({'|'.join(PORTABLE)})/([0-9a-f]{{24}})\.(json|safetensors)")
LARGEST_MEMBER = 2**34


def everything(store: Store) -> set[Entry]:
    return {(kind, key) for kind in PORTABLE.values() for key in store.keys(kind)}


def export_archive(store: Store, entries: Iterable[Entry], archive: Path) -> int:
    whole = sorted(store.path(*entry) for entry in entries if store.read(*entry))
    if not whole:
        raise InputError(f"{store.root}: there is no such work to export.")
    if archive.exists() and not _is_export(archive):
        raise InputError(f"{archive} would be overwritten, and is no archive of stored work. Choose another name.")
    with written_whole(archive) as partial, zipfile.ZipFile(partial, "w") as bundle:
        for path in whole:
            bundle.write(path, path.relative_to(store.root))
    return len(whole)


def _is_export(archive: Path) -> bool:
    if not zipfile.is_zipfile(archive):
        return False
    with zipfile.ZipFile(archive) as bundle:
        return all(map(_MEMBER.fullmatch, bundle.namelist()))


def import_archive(store: Store, archive: Path) -> tuple[int, int]:
    """How many records were added, and how many were there already. Nothing is added from a damaged archive."""
    try:
        with zipfile.ZipFile(archive) as bundle:
            members = {_checked(bundle, member, archive): member for member in bundle.infolist()}
            new = [entry for entry in members if not store.read(*entry)]
            for entry in new:
                write_bytes(store.path(*entry), bundle.read(members[entry]))
    except (FileNotFoundError, IsADirectoryError, zipfile.BadZipFile, zlib.error, Damaged):
        raise InputError(f"{archive}: not a whole archive from `harness store export`.") from None
    return len(new), len(members) - len(new)


def _checked(bundle: zipfile.ZipFile, member: zipfile.ZipInfo, archive: Path) -> Entry:
    named = _MEMBER.fullmatch(member.filename)
    if not named or member.file_size > LARGEST_MEMBER:
        raise Damaged
    decode(PORTABLE[named[1]], bundle.read(member), archive / member.filename)
    return PORTABLE[named[1]], named[2]


def prunable(store: Store, kept: set[Entry]) -> list[Path]:
    """All work but `kept`, and whatever can be made again without training."""
    if store.locked_keys():
        raise InputError(f"{store.root}: runs are at work in this store. Prune it when they are done.")
    leftovers = [path for name in ("damaged", "failures", "cache", "costs") for path in (store.root / name).rglob("*")]
    leftovers += store.root.glob("*/.partial-*")
    return sorted({store.path(*entry) for entry in everything(store) - kept} | {p for p in leftovers if p.is_file()})
