"""The `meta` device stands in for a GPU: it refuses a tensor from the host, and any look at a value."""

import contextlib
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import harness

REGISTRY = harness.Registry()
META = torch.device("meta")


def names(kind):
    return [plugin.name for plugin in REGISTRY.plugins(kind)]


SMALL = {"m6": {"encoder": {"J": 2, "L": 2}}, "swinir": {"groups": 1}}
CASES = [
    *((name, SMALL.get(name, {})) for name in names("model")),
    *(("m6", {"encoder": {"name": name} | ({} if name == "timm" else {"J": 2})}) for name in names("encoder")),
    *(("m6", SMALL["m6"] | {"gate": "per_scale", kind: name}) for kind in ("skip", "gate") for name in names(kind)),
    ("m6", SMALL["m6"] | {"skip": {"name": "polar", "shuffle": "both", "phase_dropout": 0.5}}),
    ("frame_gain", {"gains": "complex"}),
]


class NothingFromTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        tensors = [it for it in tree_leaves([arguments, keywords, result]) if isinstance(it, torch.Tensor) and it.ndim]
        assert len({tensor.device for tensor in tensors}) <= 1, operation
        return result


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_a_step_stays_on_its_device(name, options, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *arguments, **keywords: contextlib.nullcontext())  # Unknown to meta.
    for query in ("get_autocast_dtype", "is_autocast_enabled"):
        monkeypatch.setattr(torch, query, partial(lambda real, *device: real("cpu"), getattr(torch, query)))
    try:
        model = harness.build("model", name, in_channels=1, out_channels=1, noise_level=25.0, **options).to(META)
    except harness.Unavailable as missing:
        pytest.skip(str(missing))
    x = torch.empty(2, 1, 128, 128, device=META)  # At other sizes, SwinIR's library makes its masks on the host.

    def step():
        output = harness.prediction_of(model, x).output
        if output.requires_grad:
            output.mean().backward()
        return output

    step()  # Filters are copied once.
    with NothingFromTheHost():
        assert step().shape == x.shape
