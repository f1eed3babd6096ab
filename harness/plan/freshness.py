"""A key cannot hold the files that a user's plugin opens as it works. So each record lists them, and is checked."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..registry.reads import Reads
from ..registry.spec import Spec
from ..store.hashing import content_digest
from ..store.records import Record
from ..store.store import R, Store


def reads_of(specs: Sequence[Spec]) -> dict[str, dict[str, str]]:
    """For the record of work with these plugins."""
    keyed = [path for spec in specs for path in spec.paths]
    return {plugin: reads.named(without=keyed) for plugin, reads in _watched(specs)}


def changed_reads(record: Record, specs: Sequence[Spec]) -> list[str]:
    return [
        name
        for plugin, reads in _watched(specs)
        for name, digest in (record.reads or {}).get(plugin, {}).items()
        if content_digest(reads.folder / name) != digest
    ]


def is_unvouched(record: Record | None, specs: Sequence[Spec]) -> bool:
    """Version 0.3.0 did not list what a user's plugin read."""
    return record is not None and record.reads is None and any(spec.is_foreign for spec in specs)


def fresh(store: Store, kind: type[R], key: str, specs: Sequence[Spec]) -> R | None:
    """The record, unless a file that its plugins read may have changed since."""
    record = store.read(kind, key)
    return None if record and (is_unvouched(record, specs) or changed_reads(record, specs)) else record


def files_read(specs: Sequence[Spec]) -> list[Path]:
    return [reads.folder / name for _, reads in _watched(specs) for name in reads.named()]


def _watched(specs: Iterable[Spec]) -> Iterator[tuple[str, Reads]]:
    for plugin in (inner.plugin for spec in specs for inner in spec.walk()):
        if plugin.provider.reads:
            yield f"{plugin.kind} {plugin.name}", plugin.provider.reads
