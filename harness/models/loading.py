"""Loads a model that is ready to use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..data.files import DataFiles
from ..errors import InputError
from ..registry.contracts.calling import context_of, is_built_for_one_level
from ..registry.contracts.experiments import Task
from ..registry.contracts.offers import TaskOffers
from ..registry.options import INITIALISATION
from ..registry.overlay import overridden, with_value
from ..registry.registry import Registry
from .weights import find_weights


def load_model(
    model: str | Path, *, data: str | Path | None = None, plugins: Sequence[str | Path] = ()
) -> torch.nn.Module:
    """A trained model as a plain module on the CPU, in evaluation mode. It takes images (N, C, H, W) in [0, 1].

    Args:
        model: A trained model's folder, or the name of registered weights.
        data: The data folder, for weights that are not shipped. Default: `HARNESS_DATA`.
        plugins: The loose plugin files that it was trained with.

    Example:
        `harness.load_model("frame_gain_25")(torch.rand(1, 1, 64, 64))`
    """
    return load_with_task(str(model), Registry(plugins), DataFiles(data))[0]


def load_with_task(
    name: str,
    registry: Registry,
    files: DataFiles,
    task_name: str | None = None,
    overrides: Sequence[str] = (),
    sigma: float | None = None,
) -> tuple[torch.nn.Module, Task]:
    """`task_name` and `overrides` serve a model without parameters, which has no record of its task.

    A command gives `task_name`. It has only `sigma` to tell a model the noise level, which Python can pass in a call.
    """
    is_plugin = any(plugin.name == name for plugin in registry.plugins("model"))
    weights = None if is_plugin and task_name else find_weights(name, "MODEL", registry, Path())
    if weights and not (weights.model and weights.task):
        raise InputError(
            f"{name}: a bare checkpoint does not say what network it is for. Give a trained model's folder."
        )
    if weights and overrides:
        raise InputError(f"--set: the options of {name} were fixed when it was trained.")
    table: dict[str, Any] = (
        {"model": weights.model, "task": weights.task} if weights else {"model": name, "task": task_name}
    )
    table = overridden(table, overrides)
    if sigma is not None:
        table = with_value(table, ["task", "sigma"], sigma)
    if unknown := table.keys() - {"model", "task"}:
        raise InputError(f"--set {unknown.pop()}: should be task.OPTION or model.OPTION.")
    task = registry.resolve("task", table["task"], "task").trial("task", cache=files.cache)
    try:
        spec = registry.for_task(task.model_arguments).resolve("model", table["model"], "model")
    except InputError as error:
        raise InputError(*error.problems, "If it was trained with --plugin, give that file here too.") from None
    with torch.random.fork_rng(devices=[]):
        model: torch.nn.Module = spec.without(INITIALISATION).trial(name, **task.model_arguments)
    if weights:
        model = weights.restore(spec, task.model_arguments, files)
    elif any(parameter.requires_grad for parameter in model.parameters()):
        raise InputError(
            f"{name} must be trained first. Give a folder such as results/SUITE-BUDGET/models/{name}/seed-0."
        )
    is_told = bool(context_of(model, torch.empty(0))) or is_built_for_one_level(spec.plugin.target)
    if sigma is not None and not is_told:
        raise InputError(f"--sigma {sigma:g}: {name} is not told the noise level, so this would change nothing.")
    if sigma is None and is_told and weights and task_name and TaskOffers.of(task).varied_in_training:
        raise InputError(f"{name} must be told the noise level of the images. Add --sigma S, on the 0–255 scale.")
    return model.eval(), task
