import pytest
import torch

import harness

SMALL = {"dswn": {"width": 2}, "drunet": {"width": 4, "blocks": 2}, "swinir": {"width": 6, "groups": 1, "blocks": 2}}


def small(name, channels=1):
    supplied = {"in_channels": channels, "out_channels": channels, "noise_level": 25}
    try:
        return harness.build("model", name, **supplied, **SMALL.get(name, {})).eval()
    except harness.Unavailable as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 3, 5, 39)])
def test_any_size_is_kept(name, shape):
    output = small(name, shape[1])(torch.rand(shape))
    assert output.shape == shape
    assert output.isfinite().all()


@pytest.mark.parametrize("name", ["dswn", "drunet"])
def test_no_pixel_beyond_the_halo_counts(name):
    model = small(name).double()
    x = torch.rand(1, 1, 16, 320, dtype=torch.float64, requires_grad=True)
    output = model(x)
    for column in range(160, 160 + model.stride):
        (gradient,) = torch.autograd.grad(output[..., column].sum(), x, retain_graph=True)
        reached = gradient.abs().sum((0, 1, 2)).nonzero()
        assert model.halo / 2 < (reached - column).abs().max() <= model.halo


def test_bm3d_gives_the_same_on_a_tile_with_its_halo():
    model, x = small("bm3d"), torch.rand(1, 1, 16, 240)
    start = 10 * model.stride
    torch.testing.assert_close(model(x[..., start:])[..., model.halo :], model(x)[..., start + model.halo :])
