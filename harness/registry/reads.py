"""Watches which files a user's plugin reads, so that its stored work is not served after one of them has changed."""

import ast
import contextlib
import glob
import importlib.util
import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from ..store.hashing import content_digest
from .code import OwnCode, is_own, modules_are_outdated, syntax_of, unload_own_modules

_IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".exr")
NATIVE_READERS = {
    "load_file": (".safetensors",),
    "load_model": (".safetensors",),
    "safe_open": (".safetensors",),
    "imread": _IMAGES,
    "read_image": _IMAGES,
    "decode_image": _IMAGES,
    "File": (".h5", ".hdf5", ".mat"),
    "jit": (".pt", ".pth", ".ts"),
    "InferenceSession": (".onnx",),
    "CDLL": (".so", ".dll", ".dylib"),
}
"""Python does not see what these open. Where a plugin uses one, the files of its formats that the code names count."""

_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/etc", "/usr/share")
_SELF_SERVING = ("torch._inductor", "torch._dynamo", "triton", "numba", "harness.running", "harness.execution")
"""What these open is their own affair, even where a plugin's code has called them."""


class Reads:
    """What the code of one provider has read in this process. A plugin may keep it from one run to the next."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.code: set[str] = set()
        self.installed: Collection[Path] = ()
        """The files of the provider's distribution, which may lie among the libraries."""
        self.digests: dict[Path, str] = {}
        """Of each file as it was when it was first read."""

    def add(self, path: Path) -> None:
        if path not in self.digests:
            with _unwatched():
                self.digests[path] = content_digest(path)

    def named(self, without: Collection[Path] = ()) -> dict[str, str]:
        """The digests by name. Files in the plugin's folder are named from there, so that the folder can move."""
        return {
            (path.relative_to(self.folder) if path.is_relative_to(self.folder) else path).as_posix(): digest
            for path, digest in self.digests.copy().items()
            if str(path) not in self.code and path not in _written and not _lies_in(path, without)
        }

    def are_outdated(self) -> bool:
        return any(content_digest(self.folder / name) != digest for name, digest in self.named().items())


_watched: dict[Path, Reads] = {}
_written: set[Path] = set()
_keyed: set[Path] = set()
_loose_files: set[Path] = set()
_thread = threading.local()


def watch(source: Path, code: OwnCode, installed: Collection[Path] = ()) -> Reads:
    """The reads of the provider at `source`, from now on."""
    if not _watched:
        sys.addaudithook(_on_event)
    reads = _watched.setdefault(source, Reads(source if source.is_dir() else source.parent))
    reads.installed = installed
    reads.code |= set(map(str, code.modules.values()))
    for path in _named_for_native_readers(code):
        reads.add(path)
    return reads


def forget_what_changed(loose_files: Collection[Path]) -> None:
    """A process that lives on, such as a notebook's, would run old code on old data under the key of the new.

    Other `loose_files` than before may mean other modules under the same names.
    """
    others = bool(loose_files) and set(loose_files) != _loose_files
    if others:
        _loose_files.clear()
        _loose_files.update(loose_files)
    if others or modules_are_outdated() or any(reads.are_outdated() for reads in _watched.values()):
        # Everything, since a module that is unchanged may hold what it took from one that is not.
        unload_own_modules()
        for reads in _watched.values():
            reads.digests.clear()
    importlib.invalidate_caches()


def mark_as_keyed(paths: Iterable[Path]) -> None:
    """These files or folders, such as a dataset's images, are in the keys already."""
    if _watched:
        _keyed.update(path.resolve() for path in paths)


@contextlib.contextmanager
def building_with(paths: Collection[Path]) -> Iterator[None]:
    """What a constructor reads through its path options is no concern of the provider's other plugins and options."""
    before = getattr(_thread, "options", ())
    _thread.options = (*before, *paths)
    try:
        yield
    finally:
        _thread.options = before


@contextlib.contextmanager
def _unwatched() -> Iterator[None]:
    before, _thread.busy = getattr(_thread, "busy", False), True
    try:
        yield
    finally:
        _thread.busy = before


def _lies_in(path: Path, places: Collection[Path]) -> bool:
    return path in places or any(parent in places for parent in path.parents)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int) and not getattr(_thread, "busy", False):
        with _unwatched(), contextlib.suppress(OSError, ValueError):
            if readers := _responsible(sys._getframe(1)):
                _note(Path(os.fsdecode(arguments[0])).resolve(), arguments[2], readers, sys._getframe(1))


def _responsible(frame: FrameType | None) -> list[Reads]:
    """The providers whose code is running, unless a library is busy with its own start or its own caches."""
    while frame:
        file = frame.f_code.co_filename
        if readers := [reads for reads in _watched.values() if _resolved(file) in reads.code]:
            return readers
        starting = frame.f_code.co_name == "<module>" and not is_own(Path(file))
        if starting or frame.f_globals.get("__name__", "").startswith(_SELF_SERVING):
            break
        frame = frame.f_back
    return []


@cache
def _resolved(file: str) -> str:
    return os.path.realpath(file)


def _note(path: Path, flags: int, readers: list[Reads], frame: FrameType) -> None:
    if flags & (os.O_WRONLY | os.O_RDWR):
        _written.add(path)
        return
    if path.suffix == ".pyc":
        path = Path(importlib.util.source_from_cache(str(path)))
    if not path.is_file() or _lies_in(path, _keyed) or _lies_in(path, getattr(_thread, "options", ())):
        return
    is_system = any(map(path.is_relative_to, _SYSTEM_FOLDERS)) or ".cache" in path.parts
    for reads in readers:
        if path in reads.installed or (is_own(path) and (path.is_relative_to(reads.folder) or not is_system)):
            reads.add(path)
            if name := _module_being_imported(frame):
                OwnCode({name: path}).note_as_loaded()


def _module_being_imported(frame: FrameType | None) -> str | None:
    while frame and "importlib" in frame.f_code.co_filename:
        if frame.f_code.co_name == "get_code":
            return str(frame.f_locals["fullname"])
        frame = frame.f_back
    return None


def _named_for_native_readers(code: OwnCode) -> Iterator[Path]:
    nodes = [node for file in code.modules.values() for node in syntax_of(file)]
    words = {getattr(node, field, None) for node in nodes for field in ("attr", "id", "name")}
    suffixes = tuple(suffix for reader, formats in NATIVE_READERS.items() if reader in words for suffix in formats)
    if not suffixes:
        return
    texts = set(filter(None, map(_as_pattern, nodes)))
    homes = {Path.cwd(), *(file.parent for file in code.modules.values())}
    folders = homes | {home / text for home in homes for text in texts if os.path.isdir(home / text)}  # noqa: PTH112
    for text in (text for text in texts if text.lower().endswith(suffixes)):
        pattern = f"*{text}" if text in suffixes else text
        for folder in folders:
            yield from ((folder / name).resolve() for name in glob.glob(pattern, root_dir=folder))  # noqa: PTH207


def _as_pattern(node: ast.AST) -> str | None:
    """A string in the code, with a star for each value that is put into it."""
    if isinstance(node, ast.JoinedStr):
        return "".join(_as_pattern(part) or "*" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
