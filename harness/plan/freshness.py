"""A key cannot hold the files that a user's plugin opens as it works. So each record lists them, and is checked."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..hashing import content_digest
from ..registry.reads import Reads
from ..registry.spec import Spec
from ..store.store import Record, Store


def reads_of(specs: Sequence[Spec]) -> dict[str, Any]:
    """What to add to the content of a record of work with these plugins."""
    keyed = [path for spec in specs for path in spec.paths]
    found = {plugin: reads.named(without=keyed) for plugin, reads in _watched(specs)}
    return {"reads": found} if found else {}


def changed_reads(content: Any, specs: Sequence[Spec]) -> list[str]:
    return [
        name
        for plugin, reads in _watched(specs)
        for name, digest in content.get("reads", {}).get(plugin, {}).items()
        if content_digest(reads.folder / name) != digest
    ]


def is_unvouched(content: Any, specs: Sequence[Spec]) -> bool:
    """Version 0.3.0 did not list what a user's plugin read."""
    return "reads" not in content and any(spec.is_foreign for spec in specs)


def fresh(store: Store, kind: str, key: str, specs: Sequence[Spec]) -> Record | None:
    """The record, unless a file that its plugins read has changed since."""
    record = store.read(kind, key)
    return None if record and (is_unvouched(record.content, specs) or changed_reads(record.content, specs)) else record


def files_read(specs: Sequence[Spec]) -> list[Path]:
    return [reads.folder / name for _, reads in _watched(specs) for name in reads.named()]


def _watched(specs: Iterable[Spec]) -> Iterator[tuple[str, Reads]]:
    for plugin in (inner.plugin for spec in specs for inner in spec.walk()):
        if plugin.provider.reads:
            yield f"{plugin.kind} {plugin.name}", plugin.provider.reads
