"""All that decides a plan, as plain data: another process makes the same plan from it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from ..data.files import DataFiles
from ..models.devices import Precision, fastest_precision
from ..registry.overlay import Table, parse_override
from ..registry.registry import Registry
from ..store.atomic import writable_folder
from ..store.ownership import claim
from ..store.store import Store
from ..suite.files import find_suite, read_toml
from ..suite.loading import Override, budgets_of, load_suite
from ..suite.suite import Suite
from .planning import make_plan
from .probing import Crashed, Prober, Rehearsal
from .runs import Plan


@dataclass(frozen=True)
class Request:
    path: Path
    written: Table
    budget: str
    precision: Precision
    overrides: Sequence[Override]
    only: Sequence[str]
    plugins: Sequence[Path]
    data: Path | None
    store: Path
    crashing: Collection[str] = ()
    """The keys of the probes that took a worker down."""
    deterministic: bool = False

    def suite(self, registry: Registry) -> Suite:
        return load_suite(self.path, self.written, registry, self.budget, self.overrides, self.only)

    def plan(
        self, confirm: Callable[[str], bool] | None = None, rehearse: Callable[[Rehearsal], None] | None = None
    ) -> Plan:
        registry, files = Registry(self.plugins), DataFiles(self.data, confirm)
        suite, store = self.suite(registry), Store(claim(writable_folder(self.store, "--store")))
        return make_plan(suite, Prober(registry, files, store, rehearse or self._recall_crash), self.precision)

    def _recall_crash(self, rehearsal: Rehearsal) -> None:
        if rehearsal.key in self.crashing:
            raise Crashed


def make_request(
    suite: str | Path,
    device: torch.device,
    budget: str | None = None,
    overrides: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    plugins: Sequence[str | Path] | None = None,
    data: str | Path | None = None,
    store: str | Path | None = None,
) -> Request:
    path = find_suite(suite)
    written = read_toml(path)
    # A GPU that is not visible from here belongs to a cluster, and is taken to be a recent one.
    remote = device.type == "cuda" and not torch.cuda.is_available()
    return Request(
        path,
        written,
        budget or ("quick" if device.type == "cpu" and "quick" in budgets_of(written) else "full"),
        "bfloat16" if remote else fastest_precision(device),
        [parse_override(text) for text in overrides or ()],
        tuple(only or ()),
        [Path(file).expanduser().resolve() for file in plugins or ()],
        DataFiles(data).folder,
        Store(store).root,
    )
