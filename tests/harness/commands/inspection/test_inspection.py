from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import harness
from harness.commands.inspection import figures, inspect_image
from harness.commands.inspection.response import direction, filters_of

KERNEL = torch.randn(2, 5, 5, dtype=torch.complex64, generator=torch.Generator().manual_seed(0))


def strided(x):
    band = torch.nn.functional.conv2d(x.to(KERNEL.dtype), KERNEL.flip(1, 2)[:, None], padding=2) + 1
    return harness.Encoding(x, [band, band[..., ::2, ::2], band[..., ::4, ::4]])


def scattering(**options):
    return partial(harness.build, "encoder", "scattering", **options)


def image_file(name, pixels):
    Path(name).write_bytes(cv2.imencode(".png", pixels.astype(np.uint8))[1].tobytes())
    return Path(name)


def test_filters_are_recovered_at_any_stride_and_despite_a_bias():
    for scale in filters_of(strided):
        np.testing.assert_allclose(scale[:, 30:35, 30:35], KERNEL, atol=1e-5)
        assert np.abs(scale).sum() == pytest.approx(KERNEL.abs().sum().item(), rel=1e-4)


def test_the_scattering_bank_has_its_angles_and_kymatios_frame_bound():
    filters = filters_of(scattering(order=1)(in_channels=1))
    assert sorted(map(direction, filters[2])) == pytest.approx([22.5 * n for n in range(8)], abs=0.6)
    assert figures.littlewood_paley(filters).max() == pytest.approx(1.01, abs=0.01)


def test_the_grid_grows_to_hold_wide_filters():
    coarsest = filters_of(scattering(J=5, L=1, order=1)(in_channels=1))[-1][0]
    assert np.abs(coarsest[:, 0]).max() < 1e-3 * np.abs(coarsest).max()


def test_direction_runs_anticlockwise():
    rows, columns = np.mgrid[:9, :9]
    assert direction(np.exp(1j * (columns * np.cos(np.pi / 6) - rows * np.sin(np.pi / 6)))) == 30


def test_phase_is_drawn_in_cyclic_colours_and_summed_in_the_overlay():
    band = np.stack([np.full((4, 4), 2j), np.full((4, 4), -1 - 1e-9j)])
    drawn = figures.phase_maps([band], [np.ones((2, 3, 3), complex)], "x").axes[0].images[0]
    np.testing.assert_allclose(drawn.get_array(), np.pi / 2)
    np.testing.assert_allclose(*drawn.to_rgba(np.array([-np.pi, np.pi])), atol=0.01)
    energy = figures.overlay(np.zeros((4, 4)), band, "x").axes[1].images[1]
    np.testing.assert_allclose(energy.get_array(), 1.5 * np.pi)


@pytest.mark.parametrize("pixels", [np.zeros((1, 1)), np.random.default_rng(0).integers(256, size=(20, 600, 3))])
def test_five_pictures_are_written_whatever_the_image_and_its_name(pixels):
    paths = inspect_image(image_file(r"$\oops{$ é.png", pixels), Path("out/new"), scattering(J=1, L=2))
    assert [path.stem for path in paths] == ["filters", "coverage", "amplitude", "phase", "overlay"]
    assert all(harness.read_image(path).pixels.std() > 0.05 for path in paths)


@pytest.mark.parametrize(("count", "message"), [(1, "real bands"), (0, "no bands")])
def test_an_encoder_without_phase_is_refused(count, message):
    image = image_file("x.png", np.zeros((8, 8)))
    with pytest.raises(harness.InputError, match=message):
        inspect_image(image, Path("out"), lambda in_channels: lambda x: harness.Encoding(x, [x] * count))
    assert not Path("out").exists()


def test_an_output_folder_that_is_a_file_is_refused():
    image = image_file("x.png", np.zeros((8, 8)))
    with pytest.raises(harness.InputError, match="another --out"):
        inspect_image(image, image, scattering(J=1, L=1))
