import numpy as np
import pytest
import pywt
import torch
from harness_baselines.denoising.dswn import haar_analysis, haar_synthesis
from torch.utils.flop_counter import FlopCounterMode

import harness


def dswn(channels=1, **options):
    return harness.build("model", "dswn", in_channels=channels, out_channels=channels, **options).eval()


def test_haar_analysis_and_synthesis_invert_each_other():
    x = torch.rand(2, 4, 6, 10)
    torch.testing.assert_close(haar_synthesis(haar_analysis(x)), x)
    torch.testing.assert_close(haar_analysis(haar_synthesis(x)), x)


def test_haar_analysis_is_pywavelets():
    x = torch.rand(1, 1, 6, 10)
    low, (horizontal, vertical, diagonal) = pywt.dwt2(x[0, 0].numpy(), "haar")
    np.testing.assert_allclose(haar_analysis(x)[0], [low, vertical, horizontal, diagonal], atol=1e-6)


def test_the_default_has_the_published_size():
    with torch.device("meta"):
        model = dswn()
        with FlopCounterMode(display=False) as counter:
            model(torch.zeros(1, 1, 128, 128))
    assert sum(p.numel() for p in model.parameters()) == 40_195_132
    assert counter.get_total_flops() / 2e9 == pytest.approx(259, abs=1)


def test_known_output():
    output = dswn(width=4)(torch.linspace(0, 1, 256).view(1, 1, 16, 16))
    assert output.mean().item() == pytest.approx(0.4323, abs=1e-4)


def test_the_output_is_the_mean_of_a_residual_and_a_direct_branch():
    model, x = dswn(width=2), torch.rand(1, 1, 8, 8)
    model.noise.register_forward_hook(lambda *_: torch.tensor(0.25))
    model.image.register_forward_hook(lambda *_: torch.tensor(0.5).atanh())
    torch.testing.assert_close(model(x), (x - 0.25 + 0.5) / 2)


def test_every_parameter_is_in_use():
    model = dswn(width=4).train().to(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):
        model(torch.rand(2, 1, 16, 16)).square().mean().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


def test_it_refuses_a_task_with_other_output_channels():
    with pytest.raises(harness.InputError, match="denoising"):
        harness.build("model", "dswn", in_channels=3, out_channels=2, width=2)
