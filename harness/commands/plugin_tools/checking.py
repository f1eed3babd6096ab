"""`harness check`: runs the contract of a plugin's kind."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ...errors import InputError, Unavailable, suggestion
from ...registry.discovery import Plugin
from ...registry.hooks import KINDS
from ...registry.registry import Registry
from ...registry.spec import Spec
from . import experiments
from .contract import Breach, Clause, DoesNotApply
from .networks import NetworkContract

CONTRACTS: Mapping[str, Callable[[Spec, Path], Iterable[Clause]]] = {
    **dict.fromkeys(("encoder", "skip", "gate", "model"), lambda spec, folder: NetworkContract(spec).clauses()),
    "loss": experiments.loss_clauses,
    "metric": experiments.metric_clauses,
    "perturbation": experiments.perturbation_clauses,
    "dataset": experiments.dataset_clauses,
    "task": experiments.task_clauses,
}


@dataclass(frozen=True)
class Finding:
    plugin: str
    clause: str
    outcome: str
    """`ok`, `skipped` or `FAILED`."""
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.outcome == "FAILED"

    def __str__(self) -> str:
        return f"{self.outcome:7}  {self.plugin}: {': '.join(filter(None, [self.clause, self.detail]))}"


def check(plugin: str | Path, /, **options: Any) -> list[Finding]:
    """Runs the contract tests of a plugin's kind, and returns what each found. Raises `AssertionError` if one fails.

    Args:
        plugin: `NAME`, `KIND:NAME` or a plugin file.
        options: The plugin's options.

    Example:
        `harness.check("encoder:scattering", J=2)`
    """
    findings = list(findings_for(str(plugin), options))
    if failures := [str(finding) for finding in findings if finding.failed]:
        raise AssertionError("\n".join(failures))
    return findings


def findings_for(name: str, options: Mapping[str, Any], files: Sequence[Path] = ()) -> Iterator[Finding]:
    registry = Registry([name, *files] if name.endswith(".py") else files)
    for plugin in _named(name, registry):
        spec = registry.resolve(plugin.kind, {**options, "name": plugin.name}, plugin.name)
        with tempfile.TemporaryDirectory() as folder, torch.random.fork_rng(devices=[]):
            for clause in CONTRACTS[plugin.kind](spec, Path(folder)):
                yield (finding := Finding(f"{plugin.kind} {plugin.name}", clause.title, *_outcome(clause, spec)))
                if clause.title == "builds" and finding.outcome != "ok":
                    break


def _named(name: str, registry: Registry) -> list[Plugin]:
    plugins = [plugin for kind in KINDS for plugin in registry.plugins(kind)]
    if name.endswith(".py"):
        found = [plugin for plugin in plugins if plugin.provider.source == registry.files[0]]
    else:
        found = [plugin for plugin in plugins if name in (plugin.name, f"{plugin.kind}:{plugin.name}")]
    if not found:
        advice = "A package must be installed first, with pip install -e. " + suggestion(
            name, {it.name for it in plugins}
        )
        raise InputError(f"{name}: there is no such plugin. {advice}", *registry.broken)
    return found


def _outcome(clause: Clause, spec: Spec) -> tuple[str, str]:
    try:
        return "ok", clause.test() or ""
    except (DoesNotApply, Unavailable) as reason:
        return "skipped", str(reason)
    except Exception as error:
        fault = str(error) if isinstance(error, Breach) else spec.explain(error)
        return "FAILED", f"{fault}\n{'':9}To mend it: {clause.mend}" if clause.mend else fault
