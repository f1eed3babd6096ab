"""How a model is called: always through `forward`, and with what it is told beside its input."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .networks import Model, Prediction
from .offers import NetworkOffers

CONTEXT = ("noise_level",)
"""Those of a task's `model_arguments` that a model gets per image, if its `forward` has a keyword of that name."""


def prediction_of(model: Model, x: Tensor, **context: Tensor) -> Prediction:
    """All that a model tells about its work, whether it returns a tensor or offers `detailed`.

    Args:
        model: Any model, also within a wrapper such as `torch.compile`.
        x: Images (N, C, H, W).
        context: Values (N,) such as `noise_level`. The model gets those that it takes, and else its task's.
    """
    keywords: dict[str, Any] = {name: context.get(name, value) for name, value in context_of(model, x).items()}
    detailed: Any = NetworkOffers.of(model).detailed
    if inspect.ismethod(detailed) and len(taken_by(detailed, keywords)) == len(keywords):
        # By way of `forward`, since hooks and wrappers see no other method.
        owner: Any = detailed.__self__
        if getattr(owner.forward, "func", None) is not _either:
            owner.forward = partial(_either, owner.forward, detailed)
        keywords["in_detail"] = True
    result = model(x, **keywords)
    return result if isinstance(result, Prediction) else Prediction(result)


def _either(forward: Any, detailed: Any, *arguments: Any, in_detail: bool = False, **keywords: Any) -> Any:
    return (detailed if in_detail else forward)(*arguments, **keywords)


class _TaskContext:
    """A hook that gives the task's own values to a call that brings none, so that `model(x)` is right everywhere."""

    def __init__(self, values: Mapping[str, float], positions: list[str]) -> None:
        self.values, self.positions = values, positions

    def for_images(self, x: Tensor) -> dict[str, Tensor]:
        return {name: torch.full((len(x),), value, device=x.device) for name, value in self.values.items()}

    def __call__(self, model: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = dict(zip(self.positions, arguments, strict=False)) | keywords
        defaults = self.for_images(given[self.positions[0]])
        return arguments, keywords | {name: value for name, value in defaults.items() if name not in given}


def tell(model: nn.Module, model_arguments: Mapping[str, Any]) -> None:
    keywords = keywords_of(model.forward)
    if values := {name: float(model_arguments[name]) for name in CONTEXT if name in keywords & model_arguments.keys()}:
        context = _TaskContext(values, keywords)
        model.register_forward_pre_hook(context, with_kwargs=True)
        vars(model)["_task_context"] = context


def context_of(model: Any, x: Tensor) -> dict[str, Tensor]:
    """What the model takes, with the task's values for these images."""
    context: _TaskContext | None = getattr(model, "_task_context", None)
    return context.for_images(x) if context else {}


def is_built_for_one_level(constructor: Callable[..., Any]) -> bool:
    return not NetworkOffers.of(constructor).blind and any(name in keywords_of(constructor) for name in CONTEXT)


def taken_by(method: Callable[..., Any], context: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: value for name, value in context.items() if name in keywords_of(method)}


def keywords_of(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # A scripted or built-in function.
        return []
