"""The user's own code behind a plugin: its module, and whatever that imports, short of libraries."""

import ast
import contextlib
import importlib.util
import json
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

NEVER_OWN = frozenset({"harness", "harness_plugins", "harness_baselines", "harness_suites", "torch", "numpy"})
"""Libraries even when they run from a checkout."""

_loaded: dict[str, tuple[Path, bytes]] = {}
"""The user's modules in this process, by name, each with the source that it had when it was first seen."""


@dataclass(frozen=True)
class OwnCode:
    modules: dict[str, Path]
    """By the name that they are imported under."""

    @classmethod
    def behind(cls, roots: Iterable[tuple[str, Path]], installed: Collection[Path] = ()) -> "OwnCode":
        """Imports are read from the source, so that those inside functions count too.

        `installed` holds the files of the plugin's own distribution, which may lie among the libraries.
        """
        modules = dict(roots)
        waiting = list(modules.items())
        while waiting:
            name, file = waiting.pop()
            for imported in _imported_by(name, file):
                for found, path in _modules_along(imported, file.parent):
                    if found not in modules and (path in installed or is_own(path)):
                        modules[found] = path
                        waiting.append((found, path))
        return cls(modules)

    def note_as_loaded(self) -> None:
        for name, path in self.modules.items():
            _loaded.setdefault(name, (path, path.read_bytes()))


def modules_are_outdated() -> bool:
    """Whether one of the user's modules was edited since it was loaded."""
    return any(not path.is_file() or path.read_bytes() != source for path, source in _loaded.values())


def unload_own_modules() -> None:
    for name, (path, _) in _loaded.items():
        sys.modules.pop(name, None)
        sys.modules.pop(name.partition(".")[0], None)
        with contextlib.suppress(OSError):  # The bytecode cache misses an edit of equal length within one second.
            Path(importlib.util.cache_from_source(str(path))).unlink()
    _loaded.clear()


def is_own(path: Path) -> bool:
    """False for Python's, the harness's and the libraries' files."""
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return path in _locally_installed() if installed else not any(map(path.is_relative_to, _known_libraries()))


def files_of(distribution: Distribution) -> frozenset[Path]:
    return frozenset(Path(str(distribution.locate_file(file))).resolve() for file in distribution.files or ())


@cache
def _known_libraries() -> list[Path]:
    specs = [importlib.util.find_spec(name) for name in NEVER_OWN]
    packages = [folder for spec in specs if spec for folder in spec.submodule_search_locations or ()]
    return [Path(folder).resolve() for folder in (sysconfig.get_path("stdlib"), *packages) if Path(folder).is_dir()]


@cache
def _locally_installed() -> frozenset[Path]:
    """What pip installed from a folder or a repository can change under one version number."""
    local = [
        files_of(distribution)
        for distribution in distributions()
        if {"dir_info", "vcs_info"} & json.loads(distribution.read_text("direct_url.json") or "{}").keys()
    ]
    return frozenset(file for files in local for file in files if NEVER_OWN.isdisjoint(file.parts))


@lru_cache(maxsize=1024)
def _parsed(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return []


def syntax_of(file: Path) -> list[ast.AST]:
    return _parsed(file.read_bytes()) if file.suffix == ".py" else []


def _imported_by(module: str, file: Path) -> Iterator[str]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in syntax_of(file):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _modules_along(dotted: str, beside: Path) -> Iterator[tuple[str, Path]]:
    """The files that importing this name runs, found without running any."""
    top, *inner = dotted.split(".")
    if top in NEVER_OWN or top in (*sys.builtin_module_names, "__main__"):
        return
    spec = None
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(top)
    if spec and spec.has_location and spec.origin and Path(spec.origin).is_file():
        yield top, Path(spec.origin).resolve()
    folders = [Path(it) for it in spec.submodule_search_locations or ()] if spec else [beside]
    name, parts = ([top], inner) if spec else ([], [top, *inner])
    for part in parts:
        name.append(part)
        files = (file for folder in folders for file in (folder / part / "__init__.py", folder / f"{part}.py"))
        if found := next((file for file in files if file.is_file()), None):
            yield ".".join(name), found.resolve()
        folders = [folder / part for folder in folders]
