"""Builds a model again for its stored weights, and makes sure that it is the model that was trained."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from ..registry.contracts.networks import output_of
from ..registry.options import INITIALISATION, TEST_TIME
from ..registry.spec import Spec
from ..store.hashing import seed_from
from .devices import full_float32, keeping_chance

SIGNATURE_SIDE, SIGNATURE_VALUES = 64, 256
TOLERANCE, TOLERANCE_ACROSS_MACHINES = 1e-4, 1e-2
"""Of the output's deviation, for nine values in ten, since a rare phase flips."""
HIDDEN_STATE = (
    "it holds something outside its state dict that cannot be made again, such as filters drawn with NumPy, or values "
    "that change in training. Keep them in nn.Parameter or register_buffer"
)

Load = Callable[[nn.Module], object]


def starting_seed(seed: int) -> int:
    return seed_from("weights", seed)


def rebuilt(spec: Spec, arguments: Mapping[str, Any], seed: int, load: Load) -> nn.Module:
    """From the training's own random state, so that what a model draws and keeps outside its state dict is the same."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(starting_seed(seed))
        model: nn.Module = spec.without(INITIALISATION).build(**arguments)
    load(model)
    return model.eval()


def restored(spec: Spec, arguments: Mapping[str, Any], seed: int | None, load: Load) -> nn.Module:
    """`rebuilt`, and for a user's model tried against a second copy. Weights from elsewhere have no `seed`."""
    model = rebuilt(spec, arguments, seed or 0, load)
    if spec.is_foreign and (ours := signature_of(model, arguments)):
        other = rebuilt(spec, arguments, 1 if seed is None else seed, load)
        if not agree(ours, signature_of(other, arguments)):
            raise InputError(f"two copies of {spec.name!r} with these weights give different results: {HIDDEN_STATE}.")
    return model


def require_rebuildable(model: nn.Module, spec: Spec, arguments: Mapping[str, Any], seed: int, example: Tensor) -> None:
    """`model` is in training, and `example` is an input that it takes."""
    if not spec.is_foreign:
        return
    copy = rebuilt(spec, arguments, seed, lambda blank: blank.load_state_dict(model.state_dict())).to(example.device)
    ours, theirs = _response(model.eval(), example), _response(copy, example)
    model.train()
    if not agree(ours, theirs):
        raise InputError(f"the model that would be scored is not the one that is trained: {HIDDEN_STATE}.")


def trained_signature(spec: Spec, arguments: Mapping[str, Any], seed: int, load: Load) -> list[float]:
    """A few values of the model's output, by which it can be known again after its code has changed."""
    return signature_of(rebuilt(spec.without(TEST_TIME), arguments, seed, load), arguments)


def signature_of(model: nn.Module, arguments: Mapping[str, Any]) -> list[float]:
    """Empty for a model that does not take this input."""
    shape = (1, arguments["in_channels"], SIGNATURE_SIDE, SIGNATURE_SIDE)
    try:
        values = _response(model, torch.from_numpy(np.random.RandomState(0).rand(*shape)).float())
    except Exception:
        return []
    return values if np.isfinite(values).all() else []


def agree(ours: Sequence[float], theirs: Sequence[float], tolerance: float = TOLERANCE) -> bool:
    if len(ours) != len(theirs):
        return False
    limit = tolerance * np.nan_to_num(np.std(ours)) + 1e-6
    return bool(np.isclose(ours, theirs, rtol=1e-4, atol=limit, equal_nan=True).mean() >= 0.9)


def _response(model: nn.Module, x: Tensor) -> list[float]:
    with torch.no_grad(), full_float32(), keeping_chance(x.device):
        # A model may draw numbers in every pass. That is no state, so both copies get the same ones.
        random.seed(0)
        np.random.seed(0)
        torch.manual_seed(0)
        output = output_of(model(x.clone())).flatten().nan_to_num(0, 0, 0)
    values: list[float] = output[np.random.RandomState(0).randint(len(output), size=SIGNATURE_VALUES)].tolist()
    return values
