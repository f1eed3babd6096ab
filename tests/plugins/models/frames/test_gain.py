import pytest
import torch

import harness
from harness.models.tiling import apply_tiled, apply_whole


def built(name="frame_gain", channels=1, **options):
    """With every weight moved off its start, where the last layers are zero."""
    options = {"widths": [8, 8, 8], "blocks": [1, 1, 1]} | options
    model = harness.build("model", name, in_channels=channels, out_channels=channels, **options).eval()
    for parameter in model.requires_grad_(False).parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    return model


def gains_of(model, x):
    """In the frame's own order."""
    rows = model.gain_maps(x)
    order = model.frame.labelled(torch.arange(model.frame.wavelet_count + 2).view(-1, 1, 1))
    placed = {int(order[row][name]): gain for row in rows for name, gain in rows[row].items()}
    return torch.stack([placed[index] for index in sorted(placed)], 2).flatten(0, 1)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("gains", ["complex", "real", "unit"])
def test_the_output_is_the_input_filtered_by_the_gain_maps(gains, channels):
    model, x = built(channels=channels, gains=gains), torch.rand(2, channels, 12, 20)
    filtered = gains_of(model, x) * model.frame.to_complex(model.frame.analyse(x.flatten(0, 1)[:, None]))
    bands = torch.cat([filtered.real[:, :-2], filtered.imag[:, :-2], filtered.real[:, -2:]], 1)
    torch.testing.assert_close(model(x), model.frame.synthesise(bands).view(x.shape))
    assert (model(x) - x).abs().max() > 0.01


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (97, 211)])
def test_with_all_gains_at_one_the_input_comes_back(size):
    model, x = built(), torch.rand(1, 1, *size)
    for parameter in (*model.cut.parameters(), *model.shift.parameters()):
        parameter.zero_()
    assert (gains_of(model, x) == 1).all()
    assert (model(x) - x).abs().max() < 1e-5


def test_unit_gains_stay_between_zero_and_one():
    gains = gains_of(built(gains="unit"), 50 * torch.randn(1, 1, 32, 32))
    assert 0 <= gains.min() < 0.01
    assert 0.99 < gains.max() <= 1


def test_amplitudes_alone_cannot_tell_an_image_from_its_negative():
    x = torch.rand(1, 1, 16, 16)
    blind, seeing = built(inputs="amplitude", gains="real"), built(gains="real")
    torch.testing.assert_close(gains_of(blind, -x), gains_of(blind, x))
    assert not torch.allclose(gains_of(seeing, -x), gains_of(seeing, x), atol=0.01)


@pytest.mark.parametrize("name", ["frame_gain", "noise_unet"])
def test_tiles_give_the_whole_image(name):
    model, x, cpu = built(name), torch.rand(1, 171, 202), torch.device("cpu")
    torch.testing.assert_close(apply_tiled(model, x, cpu, tile=50), apply_whole(model, x, cpu))


def test_every_level_needs_its_count_of_blocks():
    with pytest.raises(harness.InputError, match="one entry per level"):
        built(widths=[8, 8])
