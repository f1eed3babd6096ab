import runpy
from functools import partial
from itertools import product
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from harness_plugins.encoders import scattering
from harness_plugins.models import m6

import harness
from harness.models.cost import count

PlainM6 = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "plain_m6.py"))["PlainM6"]
SMALL = {"J": 2, "L": 2}
ENCODERS = [
    {"name": "scattering", **SMALL},
    {"name": "scattering", "slant": 0, "normalize": False, **SMALL},
    {"name": "invariant_scattering", **SMALL},
    {"name": "learnable_scattering", **SMALL},
    {"name": "stationary_wavelet", "wavelet": "db2"},
    {"name": "timm", "backbone": "test_resnet"},
]


def build(channels=1, **options):
    return harness.build("model", "m6", in_channels=channels, out_channels=channels, **options)


def settled(model, channels=1):
    """With BatchNorm statistics that bring the output to the size of an image."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        model(torch.rand(2, channels, 32, 32))
    return model.eval()


def around(encoder):
    skip, gate = partial(harness.build, "skip", "polar"), partial(harness.build, "gate", "learned")
    return m6.M6(1, 2, lambda in_channels: encoder, skip, gate, width=4)


def test_size_and_cost_are_the_papers():
    model = build()
    cost = count(model, torch.rand(1, 1, 128, 128))
    assert (cost.parameters, cost.macs_learned, cost.uncounted) == (263_456, 4_308_598_784, ())
    assert cost.parts["encoder"].macs_learned == 0
    assert cost.parts["encoder"].macs_fixed > 0.98 * cost.macs_fixed > 5e8
    assert not model.encoder.state_dict()
    wide = build(width=64, gate={"name": "learned", "hidden": 32})
    assert sum(p.numel() for p in wide.parameters()) == 665_152


def test_equals_the_plain_model():
    model, plain, x = settled(build()), PlainM6(margin=47).eval(), torch.rand(1, 1, 48, 56)
    plain.load_state_dict(dict(zip(plain.state_dict(), model.state_dict().values(), strict=True)))
    output, expected = model(x), plain(x)
    assert expected.std() > 0.1
    assert (output - expected).abs().quantile(0.99) < 1e-3


@pytest.mark.parametrize("encoder", ENCODERS[:4])
def test_streamed_bottleneck_equals_the_whole_one_with_its_gradient(encoder, monkeypatch):
    monkeypatch.setattr(scattering, "PIECE_PIXELS", 100)
    model, x = build(3, encoder=encoder, width=4), torch.rand(2, 3, 19, 23)
    results = model._encode(x, None).features, model.bottleneck(model.encoder(x).features)
    gradients = [torch.autograd.grad(u.square().mean(), model.bottleneck.weight)[0] for u in results]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-7)


def test_strips_and_batches_change_nothing(monkeypatch):
    monkeypatch.setattr(m6, "STRIP_PIXELS", 1)
    monkeypatch.setattr(m6, "STRIP_ROWS", 7)
    model, x = settled(build(encoder=ENCODERS[0])), torch.rand(2, 1, 31, 20)
    with torch.no_grad():
        torch.testing.assert_close(model(x), model.detailed(x).output)
        torch.testing.assert_close(model(x)[1:], model(x[1:]), rtol=0, atol=1e-4)


@pytest.mark.parametrize("encoder", [*ENCODERS[:5], {"name": "scattering", "L": 4}])
@torch.no_grad()
def test_tiles_equal_the_whole_image(encoder):
    model, x = settled(build(encoder=encoder, width=8)), torch.rand(1, 1, 150, 144)
    x[..., :72] *= 0.3
    halo = -(-model.halo // model.stride) * model.stride
    tiles = []
    for cores in product([slice(0, 72), slice(72, 150)], [slice(0, 72), slice(72, 144)]):
        windows = [slice(max(0, core.start - halo), core.stop + halo) for core in cores]
        inside = [slice(c.start - w.start, c.stop - w.start) for c, w in zip(cores, windows, strict=True)]
        tiles.append((x[(..., *windows)], inside, cores))
    sums = [model.statistics(tile, *inside) for tile, inside, _ in tiles]
    total, whole = None if sums[0] is None else sum(sums), model(x)
    for tile, inside, cores in tiles:
        difference = model(tile, statistics=total)[(..., *inside)] - whole[(..., *cores)]
        assert difference.abs().quantile(0.99) < 1e-4


def test_no_halo_is_claimed_when_tiles_cannot_be_exact():
    assert build(encoder=ENCODERS[0], skip={"name": "polar", "test_shuffle": "phase"}).halo is None
    assert build(encoder=ENCODERS[-1]).halo is None


@pytest.mark.parametrize("encoder", ENCODERS)
def test_any_size_trains_in_either_precision(encoder):
    model = build(3, encoder=encoder, width=4)
    for size, mixed in product([(1, 1), (2, 1), (39, 39), (48, 40)], [False, True]):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            output = model(torch.rand(1, 3, *size))
        assert (output.shape, output.dtype) == ((1, 3, *size), torch.float32)
        output.mean().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize("scale", [0, 1e-20, 1e-9, 1e-5])
@pytest.mark.parametrize("skip", ["polar", "polar_continuous"])
def test_derivatives_are_finite_on_dark_images(scale, skip):
    x = (scale * torch.rand(1, 1, 12, 12)).requires_grad_()
    output = settled(build(encoder=ENCODERS[0], skip=skip))(x)
    (first,) = torch.autograd.grad(output.sum(), x, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), x)
    assert all(values.isfinite().all() for values in (output, first, second))


class Strided(torch.nn.Module):
    def __init__(self, strides):
        super().__init__()
        self.strides, self.norm = strides, torch.nn.BatchNorm2d(1)

    def forward(self, x):
        *bands, features = (F.avg_pool2d(self.norm(x), stride, ceil_mode=True) for stride in self.strides)
        return harness.Encoding(features, bands)


@pytest.mark.parametrize("strides", [[32], [1], [4, 16, 32], [1, 1, 1]])
def test_encoders_need_declare_nothing(strides):
    model = around(Strided(strides))
    assert (model.encoder.norm.num_batches_tracked, model.encoder.norm.training) == (0, True)
    for size in (1, 39):
        prediction = model.eval().detailed(torch.rand(1, 1, size, size))
        assert prediction.output.shape == (1, 2, size, size)
        assert [level.shape[-1] for level in prediction.levels] == [-(-size // stride) for stride in strides[:-1]]


def test_without_skips_the_bands_have_no_say():
    model, x = build(encoder=ENCODERS[0], skip="none", gate="none").eval(), torch.rand(1, 1, 9, 9)
    u = model.bottleneck(model.encoder(x).features)
    torch.testing.assert_close(model(x), model.head(model.fusions[0](model.fusions[1](u))))


def test_residual_adds_the_input():
    direct, residual = (build(encoder=ENCODERS[0], residual=value).eval() for value in (False, True))
    residual.load_state_dict(direct.state_dict())
    x = torch.rand(1, 1, 9, 9)
    torch.testing.assert_close(residual(x), x + direct(x))
    with pytest.raises(harness.InputError, match="residual = false"):
        harness.build("model", "m6", in_channels=1, out_channels=2, residual=True)


@pytest.mark.cuda
def test_cuda_agrees_with_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    model, x = settled(build(skip="polar_continuous")), torch.rand(2, 1, 97, 211)
    results = []
    for device in ("cpu", "cuda"):
        output = model.to(device)(x.to(device))
        results.append([output, *torch.autograd.grad(output.square().mean(), model.bottleneck.weight)])
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-3, check_device=False)
