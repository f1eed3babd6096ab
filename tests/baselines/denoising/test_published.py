"""SwinIR and DRUNet, against spandrel's own reading of checkpoints in the published layout."""

import sys

import pytest
import torch

import harness

spandrel = pytest.importorskip("spandrel")
SWINIR = {"width": 6, "groups": 2, "blocks": 2, "heads": 2}
DRUNET = {"width": 2, "blocks": 2}


def build(name, channels=1, noise_level=25, **options):
    supplied = {"in_channels": channels, "out_channels": channels, "noise_level": noise_level}
    return harness.build("model", name, **supplied, **options).eval()


def loaded(weights_name, checkpoint, **options):
    weights = harness.Registry().find("weights", weights_name).target
    model = build(weights.model, weights.task["channels"], weights.task["sigma"], **options)
    torch.save(checkpoint, "published.pth")
    model.load_state_dict(torch.load("published.pth", weights_only=True))
    return model, spandrel.ModelLoader().load_from_file("published.pth").eval()


@pytest.mark.parametrize(("name", "channels"), [("swinir_25", 1), ("swinir_colour_50", 3)])
def test_swinir_reads_the_published_layout(name, channels):
    from spandrel.architectures.SwinIR import SwinIR

    sizes = {"embed_dim": 6, "depths": [2, 2], "num_heads": [2, 2], "window_size": 8, "mlp_ratio": 2}
    ours, theirs = loaded(name, {"params": SwinIR(img_size=128, in_chans=channels, **sizes).state_dict()}, **SWINIR)
    x = torch.rand(1, channels, 21, 35)
    torch.testing.assert_close(ours(x).clamp(0, 1), theirs(x))


@pytest.mark.parametrize(("name", "channels"), [("drunet_15", 1), ("drunet_colour_15", 3)])
def test_drunet_reads_the_published_layout(name, channels):
    from spandrel.architectures.DRUNet import DRUNet

    network = DRUNet(in_nc=channels + 1, out_nc=channels, nc=[2, 4, 8, 16], nb=2)
    ours, theirs = loaded(name, network.state_dict(), **DRUNET)
    x = torch.rand(1, channels, 16, 24)
    assert theirs(x).max() > 0
    torch.testing.assert_close(ours(x).clamp(0, 1), theirs(x))  # spandrel assumes a noise level of 15


@pytest.mark.parametrize(("name", "parameters"), [("swinir", 11_497_681), ("drunet", 32_638_656)])
def test_the_defaults_have_the_published_size(name, parameters):
    assert sum(p.numel() for p in build(name).parameters()) == parameters


@pytest.mark.parametrize(("name", "options", "mean"), [("swinir", SWINIR, 0.8225), ("drunet", DRUNET, 0.1110)])
def test_known_output(name, options, mean):
    output = build(name, **options)(torch.linspace(0, 1, 256).view(1, 1, 16, 16))
    assert output.mean().item() == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(("name", "options"), [("swinir", SWINIR), ("drunet", DRUNET)])
def test_weights_trained_here_load_too(name, options):
    trained, fresh, x = build(name, **options), build(name, **options), torch.rand(1, 1, 8, 8)
    fresh.load_state_dict(trained.state_dict())
    assert torch.equal(fresh(x), trained(x))


def test_swinir_needs_a_width_that_its_heads_divide():
    with pytest.raises(harness.InputError, match="multiple of heads"):
        build("swinir", width=8)


@pytest.mark.parametrize(("name", "module"), [("swinir", "SwinIR"), ("drunet", "DRUNet")])
def test_a_missing_extra_names_its_remedy(monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, f"spandrel.architectures.{module}", None)
    with pytest.raises(harness.Unavailable, match=r'pip install "\.\[spandrel\]"'):
        build(name)
