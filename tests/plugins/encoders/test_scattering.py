import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from harness_plugins.encoders import filters, scattering, tiled

import harness

plain_scatter = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "plain_m6.py"))["scatter"]


def build(name="scattering", in_channels=1, **options):
    return harness.build("encoder", name, in_channels=in_channels, **options)


def error(ours, other):
    return ((ours - other).abs().square().sum() / other.abs().square().sum()).sqrt().item()


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1, 1, 37, 70), {}),
        ((2, 3, 9, 14), {"J": 2, "L": 3}),
        ((1, 1, 2, 3), {"J": 2, "L": 4, "slant": 1.0}),
        ((1, 1, 1, 20), {"J": 1, "L": 4, "slant": 0.25}),
        ((1, 1, 30, 21), {"J": 4, "L": 2}),
    ],
)
def test_equals_plain_scattering_of_the_endlessly_reflected_image(shape, options):
    x = torch.rand(shape) - 0.5  # Without a mean, S0 hides no error.
    margin = 6 * 2 ** options.get("J", 3)
    extended = torch.from_numpy(np.pad(x, [(0, 0), (0, 0), (margin, margin), (margin, margin)], "reflect"))
    expected, expected_bands = plain_scatter(extended, normalize=False, margin=0, **options)
    features, bands = build(in_channels=shape[1], normalize=False, **options)(x)
    inside = (..., slice(margin, -margin), slice(margin, -margin))
    assert error(features, expected[inside]) < 3e-4
    for band, expected_band in zip(bands, expected_bands, strict=True):
        torch.testing.assert_close(band, expected_band[inside], atol=2e-6, rtol=0)


def test_fewer_paths_are_a_subset_of_all():
    x = torch.rand(1, 1, 12, 15)
    everything = build(normalize=False)(x).features
    second = everything[0, 25:].unflatten(0, (3, 8, 3, 8))
    increasing = torch.cat([second[j1, :, j1 + 1 :].flatten(0, 2) for j1 in range(2)])
    features = build(normalize=False, paths="increasing")(x).features
    assert (everything.shape[1], features.shape[1]) == (601, 217)
    torch.testing.assert_close(features[0], torch.cat([everything[0, :25], increasing]))
    torch.testing.assert_close(build(normalize=False, order=1)(x).features, everything[:, :25])


def test_order_channels_cover_each_colour():
    assert build(in_channels=2, J=1, L=2).order_channels == [[0, 7], [1, 2, 8, 9], [3, 4, 5, 6, 10, 11, 12, 13]]


def test_normalisation_gives_each_image_the_norm_of_its_low_pass():
    x = torch.rand(3, 1, 20, 20) * torch.tensor([1.0, 0.05, 0.0]).view(3, 1, 1, 1)
    features, raw = build()(x).features, build(normalize=False)(x).features
    torch.testing.assert_close(features.square().sum((1, 2, 3)), raw[:, 0].square().sum((1, 2)), rtol=1e-5, atol=0)
    assert not features[2].any()
    torch.testing.assert_close(build()(x[1:2]).features, features[1:2], rtol=0, atol=1e-7)


def test_commutes_with_shifts_away_from_the_borders():
    x = torch.rand(1, 1, 120, 120)
    encoder = build(normalize=False)
    moved, still = encoder(x.roll((3, 5), (2, 3))).features, encoder(x).features.roll((3, 5), (2, 3))
    assert error(moved[..., 50:-45, 50:-45], still[..., 50:-45, 50:-45]) < 1e-5


def test_nothing_wraps_around():
    x = torch.zeros(1, 1, 70, 70)
    x[..., :4, :] = x[..., :4] = 1
    features, bands = build(normalize=False)(x)
    assert max(maps[..., -8:, -8:].abs().max() for maps in (features, *bands)) < 1e-5


@pytest.mark.parametrize("name", ["scattering", "invariant_scattering"])
@pytest.mark.parametrize("J", [2, 4])
def test_every_route_gives_the_same_features(name, J, monkeypatch):
    x = torch.rand(2, 1, 41, 150)
    encoder = build(name, J=J, L=3)
    expected = encoder(x).features
    assert error(encoder(x.clone().requires_grad_()).features, expected) < 1e-5
    assert error(encoder(x.double()).features, expected) < 1e-5
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(encoder(x).features, expected)
    monkeypatch.setattr(f"{type(encoder).__module__}.PIECE_PIXELS", 1000)
    monkeypatch.setattr(tiled, "BLOCK_VALUES", 5000)
    monkeypatch.setattr(tiled, "BLOCK_COLUMNS", 6)
    assert error(encoder(x).features, expected) < 1e-6
    monkeypatch.setattr(tiled, "suits", lambda maps: False)
    assert error(encoder(x).features, expected) < 1e-5


def test_gradients_match_finite_differences():
    encoder = build(J=1, L=2)
    x = torch.rand(1, 1, 4, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: encoder(x).features, x, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda x: encoder(x).features, x, fast_mode=True)


def test_filters_first_built_in_inference_mode_serve_training():
    encoder, x = build(J=1, L=5, slant=0.7), torch.rand(1, 1, 6, 6, requires_grad=True)
    with torch.inference_mode():
        encoder(x)
    encoder(x).features.sum().backward()
    assert x.grad.abs().min() > 0


def test_slant_zero_is_a_flat_ridge_with_the_usual_peak_gain():
    ridges, usual = filters.wavelets(1, 8, 0), filters.wavelets(1, 8, 0.5)
    assert ridges.shape == usual.shape
    np.testing.assert_allclose(ridges[3], ridges[3][:, :1].repeat(33, 1), atol=1e-8)
    np.testing.assert_allclose(ridges.sum((1, 2)), 0, atol=1e-6)
    peaks = [np.abs(np.fft.fft2(kernels, (512, 512))).max((1, 2)) for kernels in (ridges, usual)]
    np.testing.assert_allclose(*peaks, rtol=1e-2)


@pytest.mark.parametrize(
    ("options", "limit"), [({"J": 6, "L": 32}, scattering.MOST_CHANNELS), ({"slant": 0.001}, scattering.WIDEST_RADIUS)]
)
def test_options_whose_cost_explodes_are_refused(options, limit):
    with pytest.raises(harness.InputError, match=f"limit (is|of) {limit:,}"):
        build(**options)


def test_invariant_encoder_agrees_with_kymatio():
    from kymatio.scattering2d.frontend.torch_frontend import ScatteringTorch2D

    x = torch.rand(1, 1, 96, 96)
    expected = ScatteringTorch2D(3, (96, 96))(x)[:, 0, :, 4:-4, 4:-4]
    encoder = build("invariant_scattering", paths="increasing", normalize=False)
    features, bands = encoder(x)
    cells = features[..., ::8, ::8]
    assert torch.equal(features, cells.repeat_interleave(8, 2).repeat_interleave(8, 3))
    for channels in encoder.order_channels:
        assert error(cells[:, channels, 4:-4, 4:-4], expected[:, channels]) < 1e-2
    assert torch.equal(bands[2], build()(x).bands[2])


@pytest.mark.parametrize("slant", [0, 0.5])
def test_learnable_wavelets_start_as_the_fixed_ones_and_get_gradients(slant):
    x = torch.rand(2, 1, 20, 17)
    encoder = build("learnable_scattering", J=2, L=4, slant=slant)
    (features, bands), expected = encoder(x), build(J=2, L=4, slant=slant)(x)
    torch.testing.assert_close((features, bands), tuple(expected), rtol=0, atol=2e-6)
    features.square().sum(0)[1:].sum().backward()
    assert list(encoder.state_dict()) == ["changes"]
    assert encoder.changes.grad.abs().min() > 0


def test_learned_wavelets_keep_a_zero_mean():
    encoder = build("learnable_scattering", J=2, L=4)
    torch.nn.init.normal_(encoder.changes, std=0.3)
    x = torch.rand(1, 1, 9, 9)
    for banks in encoder._banks():
        assert max(bank.kernels.sum((1, 2)).abs().max() for bank in banks) < 1e-6
    assert error(encoder(x).bands[0], build(J=2, L=4)(x).bands[0]) > 0.1


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("scattering", {}, [0.444113, 0.0251402, 0.00127862]),
        ("scattering", {"slant": 0}, [0.470576, 0.0136051, 0.00048706]),
        ("invariant_scattering", {}, [0.445191, 0.0252541, 0.00128031]),
    ],
)
def test_known_values_of_revision_1(name, options, expected):
    encoder = build(name, **options)
    features = encoder((torch.arange(480.0).view(1, 1, 20, 24) * 7 % 31) / 31).features
    assert encoder.revision == 1
    assert [features[:, c].mean().item() for c in encoder.order_channels] == pytest.approx(expected, rel=1e-4)


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["scattering", "invariant_scattering", "learnable_scattering", "stationary_wavelet"])
def test_cuda_agrees_with_the_cpu(name):
    encoder, x = build(name), torch.rand(2, 1, 97, 211)
    expected = encoder(x)
    features, bands = encoder.cuda()(x.cuda())
    assert error(features.cpu(), expected.features) < 1e-3
    torch.testing.assert_close([band.cpu() for band in bands], expected.bands, rtol=0, atol=1e-4)
