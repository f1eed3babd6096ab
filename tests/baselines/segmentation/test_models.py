import sys
import typing

import pytest
import timm
import torch
from harness_baselines.segmentation.smp import Architecture
from harness_baselines.segmentation.swin_unet import SWIN_TINY, PatchExpansion
from safetensors.torch import load_file, save_file

import harness

SMALL = {"smp": {"encoder": "test_resnet"}, "nnunet": {"width": 2, "stages": 4}, "swin_unet": {"width": 32}}


def model(name, in_channels=1, out_channels=2, **options):
    if name == "nnunet":
        pytest.importorskip("monai")
    return harness.build("model", name, in_channels=in_channels, out_channels=out_channels, **options)


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize(("channels", "size"), [(1, (1, 1)), (3, (39, 39)), (5, (33, 70))])
def test_any_size_and_channel_count_trains(name, channels, size):
    network = model(name, channels, 4, **SMALL[name])
    output = network(torch.rand(1, channels, *size))
    output.square().mean().backward()
    assert output.shape == (1, 4, *size)
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize("name", SMALL)
def test_weights_survive_a_file(name):
    first, second, x = model(name, **SMALL[name]).eval(), model(name, **SMALL[name]).eval(), torch.rand(1, 1, 20, 20)
    save_file(first.state_dict(), "weights.safetensors")
    second.load_state_dict(load_file("weights.safetensors"))
    assert torch.equal(first(x), second(x))


@pytest.mark.parametrize(("name", "count"), [("smp", 14_328_354), ("nnunet", 33_460_322), ("swin_unet", 27_175_620)])
def test_known_sizes(name, count):
    assert parameters(model(name)) == count


def test_the_list_of_architectures_is_smps():
    import segmentation_models_pytorch as smp

    assert set(typing.get_args(Architecture)) == set(smp.MODEL_ARCHITECTURES_MAPPING)


@pytest.mark.parametrize(
    ("architecture", "encoder"),
    [(name, "test_vit" if name == "dpt" else "test_resnet") for name in typing.get_args(Architecture)],
)
def test_every_architecture_segments_and_denoises(architecture, encoder):
    denoiser, x = (
        model("smp", 1, 1, noise_level=25, architecture=architecture, encoder=encoder),
        torch.rand(1, 1, 39, 70),
    )
    with torch.no_grad():
        for parameter in denoiser.network.segmentation_head.parameters():
            parameter.zero_()
        assert torch.equal(denoiser.eval()(x), x)
        denoiser.residual = False
        assert torch.equal(denoiser(x), torch.zeros_like(x))


@pytest.mark.parametrize("encoder", ["swin_tiny_patch4_window7_224", "maxvit_pico_rw_256"])
def test_encoders_made_for_one_size_take_any(encoder):
    with torch.no_grad():
        assert model("smp", encoder=encoder).eval()(torch.rand(1, 1, 39, 70)).shape == (1, 2, 39, 70)


@pytest.mark.parametrize("channels", [1, 3])
def test_pretrained_weights_get_the_input_that_they_expect(channels):
    published = timm.create_model("test_resnet").eval()
    save_file(published.state_dict(), "published.safetensors")
    network = model("smp", channels, encoder="test_resnet", pretrained="published.safetensors").eval()
    seen = []
    network.network.encoder.register_forward_hook(lambda module, inputs, features: seen.append(features[-1]))
    x = torch.rand(1, channels, 64, 64)
    network(x)
    mean, std = (torch.tensor(published.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    torch.testing.assert_close(seen[0], published.forward_features((x - mean) / std))


def test_each_encoder_has_its_own_normalisation():
    means = [model("smp", encoder=name).state_dict()["standardise.mean"] for name in ("resnet10t", "test_resnet")]
    torch.testing.assert_close(torch.cat(means).flatten(), torch.tensor([0.485, 0.456, 0.406, 0.5, 0.5, 0.5]))


def test_swin_unet_starts_both_sides_from_swin_tiny():
    published = timm.create_model(SWIN_TINY)
    save_file(published.state_dict(), "swin.safetensors")
    network = model("swin_unet", pretrained="swin.safetensors")
    for blocks in (network.down[2].blocks, network.up[0].blocks):
        assert torch.equal(blocks[1].attn.qkv.weight, published.layers[2].blocks[1].attn.qkv.weight)


def test_patch_expansion_keeps_each_token_in_its_place():
    tokens = torch.zeros(1, 3, 4, 8)
    tokens[0, 1, 2] = torch.randn(8)
    changed = PatchExpansion(8, 4, 2)(tokens).abs().sum(-1)[0].nonzero()
    assert changed.tolist() == [[2, 4], [2, 5], [3, 4], [3, 5]]


def test_nnunet_is_monais_network():
    nets = pytest.importorskip("monai.networks.nets")
    torch.manual_seed(1)
    theirs = nets.DynUNet(2, 1, 2, [3] * 4, [1, 2, 2, 2], [2] * 3, filters=[2, 4, 8, 16])
    torch.manual_seed(1)
    x, ours = torch.linspace(0, 9, 32 * 24).sin().view(1, 1, 32, 24), model("nnunet", **SMALL["nnunet"])
    torch.testing.assert_close(ours(x), theirs(x))
    assert [level.shape[-2:] for level in ours.detailed(x[..., :21]).levels] == [(32, 21), (16, 11), (8, 6)]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("smp", {"encoder": "resnet81"}, "Did you mean 'resnet18'"),
        ("smp", {"encoder": "resnet18.a1_in1"}, "Did you mean 'resnet18.a1_in1k'"),
        ("smp", {"encoder": "test_vit"}, "need dpt"),
        ("smp", {"pretrained": "missing.safetensors"}, "should be true, false or a .safetensors file"),
        ("smp", {"encoder": "test_efficientnet", "pretrained": "other.safetensors"}, "with the weights"),
        ("swin_unet", {"pretrained": "other.safetensors"}, "not the weights of"),
        ("swin_unet", {"pretrained": True, "width": 32}, "only for width = 96"),
    ],
)
def test_bad_options(name, options, message):
    save_file({"other": torch.zeros(1)}, "other.safetensors")
    with pytest.raises(harness.InputError, match=message):
        model(name, **options)


def test_what_is_missing_is_unavailable(monkeypatch):
    with pytest.raises(harness.Unavailable, match=r"huggingface\.co/timm/test_resnet"):
        model("smp", encoder="test_resnet", pretrained=True)
    monkeypatch.setitem(sys.modules, "monai.networks.nets", None)
    with pytest.raises(harness.Unavailable, match=r"\[monai\]"):
        harness.build("model", "nnunet", in_channels=1, out_channels=2)
