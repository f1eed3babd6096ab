import pytest
import timm
import torch
from safetensors.torch import save_file

import harness


def build(backbone, in_channels=3, **options):
    return harness.build("encoder", "timm", in_channels=in_channels, backbone=backbone, **options).eval()


def test_maps_are_timms_own():
    encoder, x = build("test_resnet"), torch.rand(1, 3, 192, 192)
    features, bands = encoder(x)
    torch.testing.assert_close([*bands, features], [x, *encoder.net(x)], rtol=0, atol=0)


@pytest.mark.parametrize(
    ("backbone", "channels", "sizes"),
    [
        ("test_resnet", 96, [(39, 70), (20, 35), (10, 18), (5, 9), (3, 5), (2, 3)]),
        ("test_mambaout", 64, [(39, 70), (10, 18), (5, 9), (3, 5), (2, 3)]),  # NHWC
        ("test_vit", 64, [(39, 70), (3, 5), (3, 5), (3, 5)]),  # Needs a multiple of its patch
        ("inception_v3", 2048, [(39, 70), (19, 34), (9, 16), (4, 8), (2, 4), (1, 2)]),  # Needs over 64×64
        ("levit_conv_128s", 384, [(39, 70), (3, 5), (2, 3), (1, 2)]),  # Bound to 224×224
    ],
)
def test_any_backbone_takes_any_size(backbone, channels, sizes):
    encoder = build(backbone, in_channels=1)
    features, bands = encoder(torch.rand(1, 1, 39, 70))
    assert [maps.shape[2:] for maps in (*bands, features)] == sizes
    assert encoder(torch.rand(1, 1, 1, 1)).features.shape == (1, channels, 1, 1)


def test_windows_are_put_back_in_their_places():
    encoder, x = build("levit_conv_128s"), torch.rand(2, 3, 448, 448)
    torch.testing.assert_close(encoder(x).bands[1][1:, :, :14, 14:], encoder(x[1:, :, :224, 224:]).bands[1])


def test_a_pretrained_backbone_is_rebuilt_from_its_state_with_its_normalisation(monkeypatch, tmp_path):
    published = timm.create_model("resnet10t").eval()
    save_file(published.state_dict(), tmp_path / "model.safetensors")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: str(tmp_path / "model.safetensors"))
    rebuilt, x = build("resnet10t"), torch.rand(1, 3, 64, 64)
    rebuilt.load_state_dict(build("resnet10t", pretrained=True).state_dict())
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    torch.testing.assert_close(rebuilt(x).features, published.forward_features((x - mean) / std))


def test_mistakes_are_named():
    with pytest.raises(harness.InputError, match="Did you mean 'resnet18'"):
        build("resnett18")
    with pytest.raises(harness.InputError, match="not in timm"):
        build("local-dir:resnet18")
    with pytest.raises(harness.Unavailable, match="pretrained = false"):
        build("test_resnet", pretrained=True)
